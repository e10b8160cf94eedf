"""The C snap7 server as the PLC. Takes a port; an input line is null (read) or words to write."""

import ctypes
import json
import struct
import sys

from snap7.server import Server
from snap7.type import SrvArea

DB, FROM_PLC_BYTE = 1, 64

data = (ctypes.c_uint8 * 128)()
server = Server(log=False)
server.register_area(SrvArea.DB, DB, data)
server.start_to("127.0.0.1", int(sys.argv[1]))
for line in sys.stdin:
    words = json.loads(line)
    server.lock_area(SrvArea.DB, DB)
    if words is None:
        words = struct.unpack_from(">12H", data)
    else:
        struct.pack_into(">8H", data, FROM_PLC_BYTE, *words)
    server.unlock_area(SrvArea.DB, DB)
    print(json.dumps(words), flush=True)
