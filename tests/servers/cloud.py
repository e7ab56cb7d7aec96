"""A stand-in for Beacon Cloud: the MCP SDK's own OAuth server, and Beacon's rules of review.

The real write schemas are unpublished, so a test can swap the tool that files a candidate.
"""

import secrets
import time
from contextlib import contextmanager
from typing import Literal

from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.shared.auth import OAuthToken

from beacon_index.model.text import digest
from tests.servers.loopback import listening


class Issuer:
    """Its user agrees at once, unless `declines` is set. A refresh token works only once."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.declines = False

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        code = secrets.token_hex()
        asked = params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 60, client_id=client.client_id, **asked
        )
        answer = {"error": "access_denied"} if self.declines else {"code": code}
        return construct_redirect_uri(str(params.redirect_uri), state=params.state, **answer)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def load_refresh_token(self, client, token):
        return self.refresh.get(token)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def exchange_authorization_code(self, client, grant):
        access, refresh = secrets.token_hex(), secrets.token_hex()
        granted = {"client_id": client.client_id, "scopes": [], "resource": grant.resource}
        self.access[access] = AccessToken(token=access, **granted)
        self.refresh[refresh] = RefreshToken(token=refresh, **granted)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)

    async def exchange_refresh_token(self, client, grant, scopes):
        return await self.exchange_authorization_code(client, self.refresh.pop(grant.token))

    async def revoke_token(self, token):
        self.access.clear()
        self.refresh.clear()


class Cloud:
    def __init__(self, url):
        self.url, self.issuer = f"{url}/mcp", Issuer()
        auth = AuthSettings(
            issuer_url=url,
            resource_server_url=self.url,
            validate_token_resource=True,
            client_registration_options={"enabled": True},
            revocation_options={"enabled": True},
        )
        self.tools = MCPServer(
            "cloud", log_level="CRITICAL", auth=auth, auth_server_provider=self.issuer
        )
        self._offered = set()
        self.reset()

    def reset(self):
        self.issuer.__init__()
        self.candidates, self.losing, self.rejects_approved = {}, [], False
        for verb in ("create", "review", "get"):
            self.offer(verb, getattr(self, verb))

    def offer(self, verb, tool):
        name = f"beacon_memory_candidate_{verb}"
        if name in self._offered:
            self._offered.remove(name)
            self.tools.remove_tool(name)
        if tool:
            self._offered.add(name)
            self.tools.add_tool(tool, name)

    @property
    def states(self):
        return [(one["title"], one["state"]) for one in self.candidates.values()]

    def create(self, title: str, body: str, kind: str, tags: list[str] | None = None):
        id_ = f"candidate_{digest(kind, title, body)}"
        new = {"id": id_, "state": "candidate", "title": title, "body": body}
        return self._answer("create", self.candidates.setdefault(id_, new))

    def review(
        self,
        candidate_id: str,
        decision: Literal["approved", "rejected", "superseded"],
        superseded_by: str | None = None,
    ):
        candidate = self.candidates[candidate_id]
        is_open = candidate["state"] == "candidate"
        if decision == "superseded":
            if superseded_by not in {one.get("memory_id", "") for one in self.candidates.values()}:
                raise ToolError("no such memory")
        elif not (is_open or (decision == "rejected" and self.rejects_approved)):
            raise ToolError(f"it is {candidate['state']} already")
        candidate |= {"state": decision, "memory_id": f"memory_{digest(candidate_id)}"}
        return self._answer(decision, candidate)

    def get(self, id: str):
        return self.candidates[id]

    def _answer(self, step, candidate):
        if step in self.losing:
            self.losing.remove(step)
            raise ToolError("gateway timeout")
        return {"candidate": candidate}


@contextmanager
def serving():
    with listening() as (url, serve):
        cloud = Cloud(url)
        serve(cloud.tools.streamable_http_app())
        yield cloud
