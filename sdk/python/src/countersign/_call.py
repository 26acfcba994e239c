"""One governed call: submit it, wait, claim, act and report.

The requests are made in threads, for synchronous and asynchronous callers alike. So an interrupt or a cancellation never
cuts off a request that changes the call, and we always know whether there is a proposal to withdraw or a claim to give up.
"""

import asyncio
import contextlib
import contextvars
import dataclasses
import inspect
import json
import logging
import math
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from ._errors import Error, NothingHappened, Refused
from ._http import LONG_POLL, Connection, quote
from ._outcome import JSON, Outcome, outcome_of
from ._values import to_json

T = TypeVar("T")

# How long a cancelled call goes on trying to tell a server that is away.
LAST_WORDS = 10.0
# The server keeps no larger result, and may hang up on one, which would look like an outage.
MAX_RESULT_BYTES = 4 << 20

log = logging.getLogger("countersign")


class Call:
    def __init__(self, connection: Connection, request: JSON, run: str | None, wait: float | None) -> None:
        if not request["key"]:
            raise ValueError("key is required, so that a repeat can be told from a new call")
        if wait is not None and not wait >= 0:
            raise ValueError("wait must be None, or a number of seconds")
        self._connection = connection
        self._request: JSON = json.loads(json.dumps(request, allow_nan=False))
        self._calls = f"/runs/{quote(run)}/calls" if run else "/calls"
        self._deadline = math.inf if wait is None else time.monotonic() + wait
        self._cancelled = threading.Event()
        self._changing = threading.Lock()
        self._submitted = False
        self._announced = False
        self._call: JSON = {}
        self._claim: JSON | None = None

    def run(self, act: Callable[[JSON], Any]) -> Outcome[Any]:
        if inspect.iscoroutinefunction(act):
            raise TypeError("the function is asynchronous, so it needs acall or agovern")
        try:
            claim = _in_thread(self._acquire, daemon=True).result()
        except Error:
            raise
        except BaseException:
            self._cancelled.set()
            self._abandon()
            raise
        return self._act(claim, act) if claim else self._outcome()

    async def arun(self, act: Callable[[JSON], Any], *, blocking: bool) -> Outcome[Any]:
        """A blocking function gets a thread. Once it has begun, it is finished and reported whatever is cancelled."""
        claim = await self._await_or_abandon(self._acquire)
        if not claim:
            return self._outcome()
        if blocking:
            return await _to_the_end(lambda: self._act(claim, act))
        try:
            result = act(claim["arguments"])
            if inspect.isawaitable(result):
                result = await result
        except Exception as cause:  # noqa: BLE001 - It becomes the outcome.
            raised = cause
            return await _to_the_end(lambda: self._raised(claim, raised))
        return await _to_the_end(lambda: self._returned(claim, result))

    async def is_pending(self) -> bool:
        """Submit and wait, but leave the claim for later."""

        def submit_and_wait() -> bool:
            self._submit()
            return not self._wait_for_claim() and self._outcome().status == "pending"

        return await self._await_or_abandon(submit_and_wait)

    async def _await_or_abandon(self, work: Callable[[], T]) -> T:
        try:
            return await asyncio.wrap_future(_in_thread(work, daemon=True))
        except asyncio.CancelledError:
            self._cancelled.set()
            await _to_the_end(self._abandon)
            raise

    def _acquire(self) -> JSON | None:
        self._submit()
        while self._wait_for_claim():
            try:
                with self._changing:
                    if not self._cancelled.is_set():
                        self._claim = self._connection.request(f"/proposals/{self._call['proposal_id']}/claim", stop=self._cancelled)
                    return self._claim
            except Refused as refusal:
                # Somebody else acts, or the owner has just paused, edited or withdrawn it. The call will tell.
                if refusal.code not in ("already_claimed", "wrong_state", "world_changed"):
                    raise
                self._cancelled.wait(1)
                self._read(0)
        return None

    def _submit(self) -> None:
        with self._changing:
            if not self._cancelled.is_set():
                self._submitted = True
                self._call = self._connection.request(self._calls, self._request, stop=self._cancelled)

    def _wait_for_claim(self) -> bool:
        """Return whether the call has become ours to claim, before it settled or the time was up."""
        while not self._cancelled.is_set() and self._call["status"] in ("running", "pending"):
            if self._call.get("claimable"):
                return True
            left = self._deadline - time.monotonic()
            if left <= 0:
                break
            self._announce()
            self._read(min(left, LONG_POLL))
        return False

    def _announce(self) -> None:
        """At a terminal, say once what a call without a time limit waits for, or the program would seem to hang."""
        if not self._announced and self._deadline == math.inf and "proposal_id" in self._call and sys.stderr and sys.stderr.isatty():
            self._announced = True
            sys.stderr.write(f"{self._request['tool']} waits for approval at {self._outcome().url}\n")

    def _read(self, wait: float) -> None:
        self._call = self._connection.request(f"{self._calls}/{self._call['id']}", wait=wait, stop=self._cancelled)

    def _abandon(self) -> None:
        """See to it that nothing comes of a call that was cancelled before its function began."""
        with self._changing:
            try:
                if self._claim:
                    report = {"outcome": "failed", "result": "it was cancelled before it began"}
                    self._connection.request(f"/proposals/{self._claim['proposal_id']}/report", report, patience=LAST_WORDS)
                elif self._submitted:
                    named = {name: self._request[name] for name in ("tool", "key", "arguments")}
                    self._connection.request("/calls/withdraw", named, patience=LAST_WORDS)
            except Error as cause:
                if cause.code not in ("not_found", "key_reused"):  # The call was never made, or is another token's.
                    log.warning("the call of %s with the key %r was not withdrawn: %s", self._request["tool"], self._request["key"], cause)

    def _act(self, claim: JSON, act: Callable[[JSON], Any]) -> Outcome[Any]:
        try:
            result = act(claim["arguments"])
            if inspect.iscoroutine(result):
                result.close()
                # Whatever the function did before it returned the coroutine has happened, so the outcome is unknown.
                raise TypeError("the function returned a coroutine, so it needs acall or agovern")
        except Exception as cause:  # noqa: BLE001 - It becomes the outcome.
            return self._raised(claim, cause)
        return self._returned(claim, result)

    def _returned(self, claim: JSON, result: Any) -> Outcome[Any]:
        said = None
        with contextlib.suppress(Exception):  # The deed is reported even if its result cannot be.
            said = to_json(result)
        edited = claim["arguments"] if claim["arguments"] != self._request["arguments"] else None
        return self._report(claim, "executed", said) or self._outcome(status="done", result=result, edited_to=edited, reason="", code="")

    def _raised(self, claim: JSON, cause: Exception) -> Outcome[Any]:
        if isinstance(cause, NothingHappened):
            return self._report(claim, "failed", str(cause)) or self._outcome(
                status="failed", reason=str(cause), code="refused", cause=cause
            )
        log.error("%s raised an exception, so its outcome is unknown", self._request["tool"], exc_info=cause)
        return self._outcome(status="unknown", reason=f"{self._request['tool']} raised {cause!r}", code="outcome_unknown", cause=cause)

    def _report(self, claim: JSON, outcome: str, result: Any) -> Outcome[Any] | None:
        """Return None once the server has been told."""
        if len(json.dumps(result)) > MAX_RESULT_BYTES:
            result = None
        try:
            self._connection.request(f"/proposals/{claim['proposal_id']}/report", {"outcome": outcome, "result": result})
        except Error as cause:
            if result is not None and cause.code in ("too_large", "invalid"):
                return self._report(claim, outcome, None)
            reason = f"the server was not told that {claim['proposal_id']} is {outcome}: {cause}"
            return self._outcome(status="unknown", reason=reason, code="outcome_unknown")
        return None

    def _outcome(self, **changes: Any) -> Outcome[Any]:
        return dataclasses.replace(outcome_of(self._call, self._connection.address), **changes)


def _in_thread(work: Callable[[], T], *, daemon: bool) -> Future[T]:
    """Each gets a thread of its own, since calls that wait for days would fill a pool."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as cause:  # noqa: BLE001 - The future raises it.
            future.set_exception(cause)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), name="countersign", daemon=daemon).start()
    return future


async def _to_the_end(work: Callable[[], T]) -> T:
    """Await work in a thread, and pass a cancellation on only once it is over."""
    future, cancellation = asyncio.wrap_future(_in_thread(work, daemon=False)), None
    while not future.done():
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError as cause:
            cancellation = cause
    if cancellation:
        raise cancellation
    return future.result()
