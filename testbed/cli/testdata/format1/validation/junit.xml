<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="line tuned" tests="1" failures="0" errors="1" time="37.814">
    <testcase name="p50" classname="line tuned">
      <error type="unknown" message="it has 80 readings with a result, and needs 100; give --duration 6s or more">it has 80 readings with a result, and needs 100; give --duration 6s or more</error>
    </testcase>
    <system-out>line: UNKNOWN. This run cannot tell whether tuned meets what is required of p50.&#xA;&#xA;requirement   verdict   limit   measured   95% interval   readings&#xA;p50           unknown   50 ms   13.0 ms    11.4 to 14.9   80&#xA;&#xA;- p50: it has 80 readings with a result, and needs 100; give --duration 6s or more.&#xA;&#xA;placement   median ms   95% interval   p99 ms         lost   checked&#xA;tuned       13.0        11.4 to 14.8   14.3 (rough)   0      0%&#xA;&#xA;placement   median ms   predicted   error   p99 ms         predicted   error&#xA;tuned       13.0        12.4        -5%     14.3 (rough)   15.2        +6%&#xA;&#xA;Valid: every round trip was within 0.29 ms of the declared one, the host was at most 6% busy, and&#xA;99% of packets left within 0.18 ms of their time.&#xA;</system-out>
  </testsuite>
</testsuites>
