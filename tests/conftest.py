import signal

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A run started in the background inherits SIGINT ignored, and so would the commands that tests
# interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
