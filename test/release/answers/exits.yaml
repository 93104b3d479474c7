# Written by record.py from coppice 0.1.0.
up -q --exit-with a: {exit: 7}
up: {exit: 1}
up -d --keep-going: {exit: 1}
down: {exit: 0}
up --timeout 10ms: {exit: 1}
boot_failed: {time: <time>, event: boot_failed, message: <str>}
the root gives up: 3
up is terminated: 0
