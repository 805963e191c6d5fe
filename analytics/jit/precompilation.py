"""Lets a process wait for kernels that other processes are compiling, instead of compiling them too."""

import threading

finished = threading.Event()  # while it is clear, a cache miss waits for it and looks again
finished.set()
