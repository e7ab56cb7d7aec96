"""Where events are forwarded to. A kind's module is imported only when it is used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from beacon_adapters.forwarders.base import Forwarder

KINDS = {
    "splunk": "hec.Splunk",
    "logscale": "hec.LogScale",
    "otlp": "otlp.Otlp",
    "http": "posting.JsonLines",
    "file": "file.RotatedFile",
    "opensearch": "opensearch.forwarder.OpenSearch",
}


def forwarder_class(kind: str) -> "type[Forwarder]":
    module, _, name = KINDS[kind].rpartition(".")
    found: type[Forwarder] = getattr(import_module(f"{__name__}.{module}"), name)
    return found
