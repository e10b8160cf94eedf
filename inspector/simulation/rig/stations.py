"""The simulated stations. Each has cameras and lamps with flaws of their own."""

from inspector.config import Settings
from inspector.protocol.messages import Face

_BOTTOM_SEED = 1_000_003


def simulated_station(settings: Settings, face: Face) -> Settings:
    station = settings.station(face)
    if face == "top":
        return station
    wanted = settings.simulation
    own = {"seed": wanted.seed + _BOTTOM_SEED, "decors": wanted.bottom_decors or wanted.decors}
    return station.changed(simulation=own)
