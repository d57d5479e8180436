"""A spout of 40 tuples a second, and a bolt that works on each for WORK_MS. A careless bolt neither anchors nor acks."""
import json
import os
import sys
import time


def messages():
    for line in sys.stdin:
        if line != "end\n":
            yield json.loads(line)


def send(**message):
    print(json.dumps(message), "end", sep="\n", flush=True)


def spout(inbox):
    n, due = 0, 0
    for message in inbox:
        if message["command"] == "next":
            due = max(due + 0.025, time.monotonic())
            time.sleep(max(0, due - time.monotonic()))
            n += 1
            send(command="emit", tuple=[n], need_task_ids=False)
        send(command="sync")


def bolt(inbox, acks):
    # Slow motion also slows the clock of CPU time.
    work = float(os.environ["WORK_MS"]) / 1000 / max(1, int(os.environ.get("FOGSTORM_SLOWDOWN", 1)))
    for message in inbox:
        if isinstance(message, list):  # the tasks that got an emitted tuple
            continue
        if message["stream"] == "__heartbeat":
            send(command="sync")
            continue
        end = time.process_time() + work
        while time.process_time() < end:
            pass
        send(command="emit", tuple=message["tuple"], anchors=[message["id"]] if acks else [])
        if acks:
            send(command="ack", id=message["id"])


inbox = messages()
next(inbox)
send(pid=os.getpid())
if sys.argv[1] == "spout":
    spout(inbox)
else:
    bolt(inbox, sys.argv[1] == "acking")
