"""One adapter for each supervisor."""

from .base import Deployer, Peer, Service, Unsupported
from .coppice import Coppice
from .dinit import Dinit
from .floor import Floor
from .pm2 import Pm2
from .runit import Runit
from .s6 import S6
from .supervisord import Supervisord

__all__ = ["PEERS", "Coppice", "Deployer", "Peer", "Pm2", "Service", "Unsupported"]

KINDS: list[type[Peer]] = [Floor, Coppice, Dinit, S6, Runit, Supervisord, Pm2]
PEERS = {kind.name: kind for kind in KINDS}
