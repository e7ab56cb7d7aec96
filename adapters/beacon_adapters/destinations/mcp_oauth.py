"""Signing in to an MCP server. The SDK runs the flow, and keeps the tokens in a private file."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from beacon_adapters import http
from beacon_adapters.destinations.base import root_cause
from beacon_index.model import UserError

if TYPE_CHECKING:
    from mcp.client.oauth import UserAuth


class Account(NamedTuple):
    """One destination's sign-in. Its tokens are for this name and this exact address."""

    name: str
    url: str
    folder: Path | None

    async def signed_in(self) -> "UserAuth":
        """Refreshes its tokens as needed, but never opens a browser: nobody may be watching."""
        auth = self._auth()
        if (await auth.status()).state == "not_authorized":
            raise self.signed_out
        return auth

    async def sign_in(self) -> None:
        from mcp.client.oauth import OAuthError, authorize_in_browser

        try:
            await authorize_in_browser(self._auth())
        except OAuthError as error:
            raise UserError(f"Cannot sign in to {self.name}: {error}; {self._remedy}.") from None

    async def sign_out(self) -> None:
        """Deletes the tokens, and asks the server to revoke them."""
        from mcp.client.oauth import OAuthError

        try:
            await self._auth().delete_tokens()
        except OAuthError as error:
            raise UserError(f"Cannot delete the tokens in {self.folder}: {error}.") from None

    def has_lapsed(self, error: BaseException) -> bool:
        from mcp.client.oauth import AuthorizationRequiredError

        return isinstance(root_cause(error), AuthorizationRequiredError)

    @property
    def signed_out(self) -> UserError:
        return http.ServiceError(f"You are not signed in to {self.name}; {self._remedy}.")

    @property
    def _remedy(self) -> str:
        return f"run `beacon-tui export login {shlex.quote(self.name)}`"

    def _auth(self) -> "UserAuth":
        from mcp.client.oauth import FileOAuthStore, InMemoryOAuthStore, OAuthApp

        store = FileOAuthStore(self.folder, encryption_key=None) if self.folder else None
        app = OAuthApp(
            "beacon-tui",
            store=store or InMemoryOAuthStore(),
            http_client_factory=lambda: http.client(self.url, http.Key()),
        )
        return app.auth(self.url, user_id=self.name)
