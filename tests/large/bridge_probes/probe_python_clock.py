import time


def old_clock():
    """It counts work, and not waiting."""
    start = time.clock()
    time.sleep(0.3)
    return type(start), time.clock() - start < 0.15, abs(time.clock() - time.process_time()) < 0.05
