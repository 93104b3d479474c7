import os
import socket
import time

with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as supervisor:
    while True:
        supervisor.sendto(b"READY=1\nWATCHDOG=1", os.environ["NOTIFY_SOCKET"])
        time.sleep(0.2)
