"""AWS Bedrock AgentCore Memory. A lesson is a record in one namespace, marked in its metadata."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Self

from beacon_adapters import http
from beacon_adapters.destinations.base import PermanentError
from beacon_adapters.destinations.hosted.records import (
    AccessError,
    Creation,
    HostedMemory,
    NotCreatedError,
    Page,
    Record,
    Store,
    refusal,
)
from beacon_adapters.destinations.hosted.rest import Address, Missing, shaped
from beacon_adapters.destinations.wording import record_text
from beacon_index.model import SECOND, Lesson, UserError
from beacon_index.model.text import digest

_MARK = "beacon_tui_id"
_MOST_CHARS = 16_000
_MEMORY_ID = r"(?a)(arn:[\w:-]+:memory/)?[a-zA-Z][\w-]{0,99}-[a-zA-Z0-9]{10}"
_NAMESPACE = r"(?a)(?=.{1,1024}$)[a-zA-Z0-9/][\w/-]*(:[\w/-]+)*"
_INSTALL = "AgentCore needs a recent boto3; install beacon-tui[agentcore]."
_REMEDY = "check the AWS credentials and their policy"


class AgentCoreMemory(HostedMemory):
    label = "AWS AgentCore Memory"
    asked = {
        "memory_id": "name-AbCdE12345, or its ARN",
        "region": "us-east-1",
        "namespace": "where your agents look; by default /beacon-tui",
        "profile": "by default boto3's usual credentials",
    }

    memory_id: Annotated[str, shaped(_MEMORY_ID, "give its id, as name-AbCdE12345, or its ARN")]
    region: Annotated[str, shaped(r"[a-z]+(-[a-z0-9]+)+", "write a region such as us-east-1")]
    namespace: Annotated[
        str, shaped(_NAMESPACE, "write one such as /lessons/shop, with no dots or spaces")
    ] = "/beacon-tui"
    profile: str = ""
    """An AWS profile to use instead of boto3's usual credentials."""
    url: Address | None = None
    """An endpoint other than the region's own."""

    def inside_harness(self, home: Path) -> Self | None:
        """If the harness withheld the variables, boto3 could fall back on another account."""
        is_named = self.profile or http.first_set(os.environ, "AWS_ACCESS_KEY_ID", "AWS_PROFILE")[1]
        return self if is_named and find_spec("boto3") else None

    @asynccontextmanager
    async def store(self) -> AsyncIterator[Store]:
        import asyncio

        client, keys = await asyncio.to_thread(self._client)
        with closing(client):
            yield _Records(client, keys, self.memory_id, self.namespace)

    def _client(self) -> tuple[Any, list[http.Key]]:
        try:
            from boto3 import Session
            from botocore.config import Config
            from botocore.exceptions import BotoCoreError, UnknownServiceError
        except ImportError:
            raise UserError(_INSTALL) from None
        config = Config(
            retries={"total_max_attempts": 1},  # The outbox retries, and looks before it does.
            connect_timeout=self.timeout,
            read_timeout=self.timeout,
            proxies={} if self.url and http.is_local(self.url) else None,
        )
        try:
            session = Session(profile_name=self.profile or None, region_name=self.region)
            if not (credentials := session.get_credentials()):
                raise UserError(
                    "No AWS credentials were found; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and "
                    "AWS_SECRET_ACCESS_KEY, and start again."
                )
            frozen = credentials.get_frozen_credentials()
            values = frozen.token, frozen.secret_key, frozen.access_key
            keys = [http.Key(value, "An AWS credential") for value in values if value]
            for key in keys:
                key.check()
            return session.client("bedrock-agentcore", endpoint_url=self.url, config=config), keys
        except UnknownServiceError:
            raise UserError(_INSTALL) from None
        except BotoCoreError as error:
            raise UserError(f"{str(error).rstrip('.')}; {_REMEDY}.") from None


class _Records(Store):
    ignores_repeats = True  # By the client token.

    def __init__(self, client: Any, keys: list[http.Key], memory_id: str, namespace: str) -> None:
        self._client, self._keys = client, keys
        self._memory_id, self._namespace = memory_id, namespace
        self._host = http.host_of(client.meta.endpoint_url)

    def fingerprint(self, lesson: Lesson) -> str:
        return digest(record_text(lesson), self._namespace, length=32)

    async def page(self, cursor: str | None) -> Page:
        after = {"nextToken": cursor} if cursor else {}
        reply = await self._call(
            "list_memory_records", namespace=self._namespace, maxResults=100, **after
        )
        if "memoryRecordSummaries" not in reply:
            raise http.UnusableError(f"{self._host} sent no list of records; check the endpoint.")
        return list(map(_record, reply["memoryRecordSummaries"])), reply.get("nextToken")

    async def get(self, record_id: str) -> Record | None:
        with suppress(Missing):
            reply = await self._call(
                "get_memory_record", memoryRecordId=record_id, namespace=self._namespace
            )
            return _record(reply["memoryRecord"])
        return None

    async def create(self, lesson: Lesson, creation: Creation) -> str:
        # A repeat under the same token must be the same request, down to its time.
        record = self._fields(lesson, creation.began_at) | {"requestIdentifier": creation.token}
        reply = await self._call(
            "batch_create_memory_records", records=[record], clientToken=creation.token
        )
        return self._accepted(reply)

    async def update(self, record: Record, lesson: Lesson) -> None:
        fields = self._fields(lesson, lesson.updated_at)
        fields["metadata"] = record.fields.get("metadata", {}) | fields["metadata"]
        fields |= {"memoryRecordId": record.id, "sourceNamespaces": record.fields["namespaces"]}
        self._accepted(await self._call("batch_update_memory_records", records=[fields]))

    async def delete(self, record: Record) -> None:
        namespace = next(iter(record.fields["namespaces"]), self._namespace)
        with suppress(Missing):
            await self._call("delete_memory_record", memoryRecordId=record.id, namespace=namespace)

    def _fields(self, lesson: Lesson, at: int) -> dict[str, Any]:
        if len(text := record_text(lesson)) > _MOST_CHARS:
            raise PermanentError(
                f"AgentCore takes {_MOST_CHARS:,} characters, and this lesson comes to "
                f"{len(text):,}; shorten it."
            )
        return {
            "namespaces": [self._namespace],
            "content": {"text": text},
            "timestamp": at // SECOND,
            "metadata": {_MARK: {"stringValue": lesson.memory_id}},
        }

    def _accepted(self, reply: Any) -> str:
        """The id of the batch's one record. A reply that succeeds can still say that it failed."""
        for outcome in (*reply.get("failedRecords", ()), *reply.get("successfulRecords", ())):
            if outcome["status"] == "SUCCEEDED":
                return str(outcome["memoryRecordId"])
            code = outcome.get("errorCode", 0)
            # The codes are undocumented. One that is no HTTP refusal is taken as passing.
            status = code if 400 <= code < 600 else 500
            error = self._refusal(status, outcome.get("errorMessage", ""))
            raise error if isinstance(error, PermanentError) else NotCreatedError(str(error))
        raise http.UnusableError(f"{self._host} did not say what became of the record.")

    async def _call(self, operation: str, **arguments: Any) -> Any:
        import asyncio

        from botocore.exceptions import BotoCoreError, ClientError, ParamValidationError

        call = getattr(self._client, operation)
        try:
            return await asyncio.to_thread(call, memoryId=self._memory_id, **arguments)
        except ParamValidationError:
            raise AccessError(_INSTALL) from None
        except ClientError as error:
            said, about = error.response.get("Error", {}), error.response["ResponseMetadata"]
            status = about["HTTPStatusCode"]
            if status == 404 and "memoryRecordId" in arguments:
                raise Missing(operation) from None
            if "Throttl" in said.get("Code", ""):
                status = 429  # AWS's front end sends it as a 400.
            wait = about["HTTPHeaders"].get("retry-after", "")
            raise self._refusal(status, said.get("Message") or said.get("Code", ""), wait) from None
        except BotoCoreError as error:
            raise http.ServiceError(
                f"Cannot reach {self._host} ({type(error).__name__}); check the endpoint."
            ) from None

    def _refusal(self, status: int, said: str, retry_after: str = "") -> UserError:
        for key in self._keys:  # A refused signature is quoted with the session's token.
            said = key.redact(said)
        return refusal(self._host, http.Reply(status, said, retry_after), said, _REMEDY)


def _record(fields: Any) -> Record:
    mark = fields.get("metadata", {}).get(_MARK, {}).get("stringValue", "")
    fingerprint = digest(fields["content"].get("text", ""), *fields["namespaces"], length=32)
    return Record(fields["memoryRecordId"], mark, fingerprint, fields)
