"""Our own PLC end in a process that can be frozen or killed. Takes protocol, address, role."""

import sys

from inspector.plc.transports.protocols import Target
from inspector.simulation.plc.ports import open_plc_end

protocol, address, role = sys.argv[1:]
end = open_plc_end(Target(protocol, address, listens=role == "listens"))
end.write(tuple(range(1, 9)))
print("ready", flush=True)
sys.stdin.read()
