import time


def wait_for(condition, seconds=60, step=0.02):
    """Gives what it waited for."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(step)
    return found
