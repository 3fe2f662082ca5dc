import threading

from earmark.pipeline.scheduler import Lane, Scheduler


def test_live_work_starts_while_files_hold_every_core_and_goes_before_them():
    scheduler, release, order = Scheduler(1), threading.Event(), []
    started = threading.Event()
    holding = scheduler.submit(Lane.BULK, lambda: (started.set(), release.wait(10)))
    started.wait(10)
    waiting = scheduler.submit(Lane.BULK, lambda: order.append("bulk"))
    dropped = scheduler.submit(Lane.BULK, lambda: order.append("dropped"))
    scheduler.submit(Lane.LIVE, lambda: order.append("live")).result(10)
    assert not holding.done()
    assert dropped.cancel()
    release.set()
    waiting.result(10)
    scheduler.submit(Lane.BULK, lambda: None).result(10)
    scheduler.close()
    assert order == ["live", "bulk"]
