"""The little of GitHub's REST API that the action needs."""

import itertools
import json
import os
import urllib.error
import urllib.request
from collections.abc import Iterator
from http.client import HTTPException
from typing import Any

PAGE_SIZE = 100
TIMEOUT_SECONDS = 30


class ApiError(Exception):
    pass


class PullRequest:
    def __init__(self, number: int, token: str) -> None:
        self._token = token
        self._issues = f"repos/{os.environ['GITHUB_REPOSITORY']}/issues"
        self._own = f"{self._issues}/{number}"

    def labels(self) -> list[str]:
        return [label["name"] for label in self._pages(f"{self._own}/labels")]

    def keep_comment(self, marker: str, text: str) -> None:
        """Rewrites our comment that starts with `marker`, or adds it."""
        body = {"body": f"{marker}\n{text}"}
        for comment in self._pages(f"{self._own}/comments"):
            if (comment.get("body") or "").startswith(marker) and self._is_us(comment.get("user") or {}):
                self._request("PATCH", f"{self._issues}/comments/{comment['id']}", body)
                return
        self._request("POST", f"{self._own}/comments", body)

    def _is_us(self, user: dict[str, str]) -> bool:
        try:
            return bool(user.get("type") == "Bot" or user.get("login") == self._request("GET", "user")["login"])
        except ApiError:  # Only a person's token has a user.
            return False

    def _pages(self, path: str) -> Iterator[Any]:
        for number in itertools.count(1):
            page = self._request("GET", f"{path}?per_page={PAGE_SIZE}&page={number}")
            yield from page
            if len(page) < PAGE_SIZE:
                return

    def _request(self, method: str, path: str, body: object = None) -> Any:
        request = urllib.request.Request(
            f"{os.environ['GITHUB_API_URL']}/{path}",
            json.dumps(body).encode() if body else None,
            {"Accept": "application/vnd.github+json", "Content-Type": "application/json"},
            method=method,
        )
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
                return json.load(response)
        except (OSError, HTTPException, ValueError) as error:
            raise ApiError(str(error) if isinstance(error, urllib.error.URLError) else type(error).__name__) from None
