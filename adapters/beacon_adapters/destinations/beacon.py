from beacon_adapters.destinations.base import Destination


class BeaconMemory(Destination):
    pass
