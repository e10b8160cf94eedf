"""cpppo's Logix as the PLC. Takes a port and options; an input line is null (read) or words."""

import ctypes
import json
import socket
import sys
import threading
import time

from cpppo.server.enip.main import main, tags

port = int(sys.argv[1])
arguments = ["--no-config", "--no-udp", "--address", f"127.0.0.1:{port}", *sys.argv[2:]]
arguments += ["Inspector_ToPlc=INT[12]", "Inspector_FromPlc=INT[8]"]
server = threading.Thread(target=main, args=(arguments,), daemon=True)
server.start()
while True:
    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", port)) == 0:
            break
    if not server.is_alive():
        sys.exit("cpppo did not start")
    time.sleep(0.02)

for line in sys.stdin:
    words = json.loads(line)
    if words is None:
        words = [value % 65536 for value in tags["Inspector_ToPlc"].attribute[0:12]]
    else:
        tags["Inspector_FromPlc"].attribute[0:8] = [ctypes.c_int16(word).value for word in words]
    print(json.dumps(words), flush=True)
