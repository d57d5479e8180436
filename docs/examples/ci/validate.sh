#!/bin/sh
# A CI step that fails unless a placement meets its scenario's requirements.
#
#   validate.sh SCENARIO PLACEMENT [more flags of "fogstorm validate"]
#
# Have your CI keep:
#   between jobs      $FOGSTORM_CACHE/maven and $FOGSTORM_CACHE/storm (by default under ~/.cache/fogstorm)
#   as an artifact    fogstorm-results, whether the step passes or not; leave out **/private.zip*, in case the step is killed
#   as a test report  fogstorm-results/junit.xml
set -eu

if [ $# -lt 2 ]; then
	echo "usage: $0 SCENARIO PLACEMENT [FLAG...]" >&2
	exit 2
fi
scenario=$1
placement=$2
shift 2

results=${FOGSTORM_RESULTS:-fogstorm-results}
run=$results/run-$(date +%Y%m%d-%H%M%S)
rm -f "$results/junit.xml" # a workspace that is used again may hold an earlier pass

# A run's private file may hold passwords, so it must not become an artifact.
trap '[ ! -d "$run" ] || find "$run" -name "private.zip*" -exec rm -f {} +' EXIT
trap 'exit 1' HUP INT TERM

fogstorm version
status=0
fogstorm validate "$scenario" --placement "$placement" --out "$run" --junit "$results/junit.xml" "$@" || status=$?

case $status in
0) echo "Passed: every requirement is met." ;;
2) echo "Bad input: mend the scenario or the flags, as the message above says." ;;
3) echo "Failed: a requirement is not met. Change the job, the fleet or the placement; see $run/report.html." ;;
4) echo "No verdict: this run cannot tell, which is not a pass. Follow the remedy above; see $run/report.html." ;;
*) echo "The run did not reach its end, which says nothing of the placement." ;;
esac
exit "$status"
