"""A pull request's comments, and the gate's own among them."""

import contextlib
import re
from collections.abc import Sequence

from github.IssueComment import IssueComment

from gate.github.client import ApiFailure
from gate.github.context import Context
from gate.github.ruling import Note
from gate.report import markdown as md

COMMENT_BYTES = 65_000
_NOTES = "\n<!-- notes -->\n"
_COMMITS_KEPT = 3


class Conversation:
    """The gate's comment opens with a marker, which also lists the commits judged last."""

    def __init__(self, context: Context, number: int) -> None:
        self._context, self._client = context, context.client
        self._issue = context.repository.get_issue(number)
        self._opening = f"<!-- prediction-gate [{context.inputs.name}]"
        self.comments: list[IssueComment] = []
        self.failure: ApiFailure | None = None
        """Why `comments` is missing or out of date."""
        self.refresh()

    def refresh(self) -> None:
        try:
            self._client.attempt("read the comments", self._read)
        except ApiFailure as failure:
            self.failure = failure

    @property
    def newest(self) -> int:
        return max((comment.id for comment in self.comments), default=0)

    @property
    def ours(self) -> list[IssueComment]:
        marked = (comment for comment in self.comments if comment.body.startswith(self._opening))
        return [comment for comment in marked if self._client.is_us(comment.user.login)]

    @property
    def judged_commits(self) -> list[str]:
        marker = self.ours[0].body.partition("-->")[0] if self.ours else ""
        return re.findall(r"\b[0-9a-f]{40,64}\b", marker)[:_COMMITS_KEPT]

    def post(self, commit: str, verdict: str | None, notes: str) -> None:
        """Keep exactly one comment. With no `verdict`, only its notes change."""

        def write() -> None:
            self._read()
            body = self._body(commit, verdict, notes)
            if not self.ours:
                self._issue.create_comment(body)
            elif self.ours[0].body != body:
                self.ours[0].edit(body)

        def remove_doubles() -> None:
            self._read()
            for double in self.ours[1:]:
                double.delete()

        expected = len(self.ours) == 1
        self._client.attempt("write the comment", write)
        if not expected:
            # Another job may have written the first comment at the same moment.
            with contextlib.suppress(ApiFailure):
                self._client.attempt("remove a doubled comment", remove_doubles)

    def react(self, comment: int, content: str) -> None:
        with contextlib.suppress(ApiFailure):
            command = self._issue.get_comment(comment)
            self._client.attempt("react", lambda: command.create_reaction(content))

    def _read(self) -> None:
        self.comments = [c for c in self._issue.get_comments() if c.user and c.body]
        self.failure = None

    def _body(self, commit: str, verdict: str | None, notes: str) -> str:
        if verdict is None and self.ours:
            kept = self.ours[0].body.replace("\r\n", "\n").rsplit(_NOTES.rstrip(), 1)[0]
            return f"{kept}{_NOTES}\n{notes}"
        commits = list(dict.fromkeys([commit, *self.judged_commits]))[:_COMMITS_KEPT]
        return f"{self._opening} {' '.join(commits)} -->\n{verdict or ''}{_NOTES}\n{notes}"


def render_notes(context: Context, number: int, notes: Sequence[Note]) -> str:
    page = f"{context.server}/{context.repository_name}/pull/{number}"
    return "\n".join(
        f"- [A command]({page}#issuecomment-{note.comment}) by {md.code(note.by, 50)} "
        f"has no effect. {md.prose(note.text, 250)}"
        for note in notes[-5:]
    )
