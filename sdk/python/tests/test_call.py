import asyncio
import signal
import threading
import types
from typing import Any

import countersign
import pytest
from conftest import Owner
from countersign import JSON, Countersign
from countersign._http import Connection

ORDER = {"order": "1042", "cents": 500}


def never(_: JSON) -> Any:
    pytest.fail("the function ran")


def test_pending_denied_and_a_counter_offer(server: Countersign, owner: Owner) -> None:
    pending = server.call("refund", ORDER, never, key=owner.key, wait=0.05)
    assert (pending.status, pending.url.rpartition("/")[2]) == ("pending", owner.proposal()["id"])
    assert server.lookup(pending.call_id).key == owner.key
    with pytest.raises(countersign.Pending):
        server.govern("refund", ORDER, never, key=owner.key, wait=0)
    less = ORDER | {"cents": 200}
    with pytest.raises(countersign.Refused) as refusal:
        server.govern("refund", less, never, key=owner.key)
    assert refusal.value.code == "key_reused"

    owner.reject("Too much.")
    assert "Too much." in server.call("refund", ORDER, never, key=owner.key).reason
    with pytest.raises(countersign.Denied, match="Too much."):
        server.govern("refund", ORDER, never, key=owner.key)
    threading.Thread(target=owner.approve).start()
    assert server.govern("refund", less, lambda approved: approved["cents"], key=owner.key) == 200
    assert server.govern("refund", less, never, key=owner.key) == 200


def approved(server: Countersign, owner: Owner, invocation: str = "") -> None:
    assert server.call("refund", ORDER, never, key=owner.key, wait=0, invocation=invocation).status == "pending"
    owner.approve()


def test_a_failure_frees_the_key_and_an_exception_does_not(server: Countersign, owner: Owner) -> None:
    def closed(_: JSON) -> None:
        raise countersign.NothingHappened("The card is closed.")

    def broken(_: JSON) -> None:
        raise TimeoutError("sk-secret")

    approved(server, owner)
    for act in (closed, never):
        with pytest.raises(countersign.Failed, match="The card is closed."):
            server.govern("refund", ORDER, act, key=owner.key)
    approved(server, owner, "again")
    unknown = server.call("refund", ORDER, broken, key=owner.key)
    assert (unknown.status, type(unknown.cause)) == ("unknown", TimeoutError)
    assert "sk-secret" not in str(unknown.for_model())
    assert server.call("refund", ORDER, never, key=owner.key, wait=0, invocation="once more").call_id == unknown.call_id
    with pytest.raises(countersign.Refused, match="too late"):
        server.withdraw("refund", owner.key)


@pytest.mark.parametrize("result", [object(), float("nan"), "x" * 9_000_000], ids=["object", "nan", "large"])
def test_a_result_that_cannot_be_reported_does_not_hide_the_deed(server: Countersign, owner: Owner, result: object) -> None:
    approved(server, owner)
    assert server.govern("refund", ORDER, lambda _: result, key=owner.key) is result
    assert server.govern("refund", ORDER, never, key=owner.key, wait=0) is None


def test_a_terminal_is_told_what_the_call_waits_for(server: Countersign, owner: Owner, monkeypatch: pytest.MonkeyPatch) -> None:
    said = []

    def write(text: str) -> None:
        said.append(text)
        owner.approve()

    monkeypatch.setattr("sys.stderr", types.SimpleNamespace(isatty=lambda: True, write=write))
    outcome = server.call("refund", ORDER, lambda _: 1, key=owner.key)
    assert said == [f"refund waits for approval at {outcome.url}\n"]


def test_a_coroutine_is_not_taken_for_a_result(server: Countersign, owner: Owner) -> None:
    approved(server, owner)
    with pytest.raises(TypeError, match="asynchronous"):
        server.call("refund", ORDER, asyncio.sleep, key=owner.key)
    assert server.call("refund", ORDER, lambda _: asyncio.sleep(0), key=owner.key).status == "unknown"


def test_many_at_once_act_once(server: Countersign, owner: Owner) -> None:
    paid = []

    async def pay(arguments: JSON) -> int:
        paid.append(arguments["cents"])
        return len(paid)

    async def race() -> list[int]:
        threading.Thread(target=owner.approve).start()
        return await asyncio.gather(*(server.agovern("refund", ORDER, pay, key=owner.key) for _ in range(8)))

    assert (asyncio.run(race()), paid) == ([1] * 8, [500])


def test_an_interrupt_withdraws(server: Countersign, owner: Owner) -> None:
    main = threading.get_ident()

    def interrupt() -> None:
        owner.proposal()
        signal.pthread_kill(main, signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        server.govern("refund", ORDER, never, key=owner.key)
    assert server.call("refund", ORDER, never, key=owner.key, wait=0).code == "withdrawn"


def test_an_approved_call_can_be_withdrawn_by_its_key(server: Countersign, owner: Owner) -> None:
    approved(server, owner)
    assert asyncio.run(server.awithdraw("refund", owner.key)).code == "withdrawn"
    assert server.call("refund", ORDER, never, key=owner.key).status == "denied"


@pytest.mark.parametrize(("during", "status"), [("/calls", "denied"), ("/claim", "failed"), ("/report", "done")])
def test_a_cancellation_during_a_request(
    server: Countersign, owner: Owner, monkeypatch: pytest.MonkeyPatch, during: str, status: str
) -> None:
    approved(server, owner)
    request, paid = Connection.request, []

    async def pay(arguments: JSON) -> None:
        paid.append(arguments)

    async def cancelled() -> None:
        loop, task = asyncio.get_running_loop(), asyncio.create_task(server.acall("refund", ORDER, pay, key=owner.key))

        async def cancel() -> None:
            task.cancel()
            for _ in range(3):  # The task learns of it within a few turns of the loop.
                await asyncio.sleep(0)

        def cancelling(connection: Connection, path: str, *args: Any, **kwargs: Any) -> JSON:
            if path.endswith(during):
                asyncio.run_coroutine_threadsafe(cancel(), loop).result()
            return request(connection, path, *args, **kwargs)

        with monkeypatch.context() as patch, pytest.raises(asyncio.CancelledError):
            patch.setattr(Connection, "request", cancelling)
            await task

    asyncio.run(cancelled())
    assert server.call("refund", ORDER, never, key=owner.key, wait=0).status == status
    assert len(paid) == (status == "done")


@pytest.mark.parametrize(
    ("address", "token"), [("", "t"), ("127.0.0.1:1", "t"), ("http://a:b", "t"), ("http://a", ""), ("http://a", "a\nb")]
)
def test_a_bad_address_or_token_is_refused_at_once(address: str, token: str) -> None:
    with pytest.raises(ValueError):
        Countersign(address, token)
