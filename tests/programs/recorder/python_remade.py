"""Runs one of two files at random, each several frames deep, and frees its code each time. An
upload's size is its file's number: python_remade.py LIBRARY COUNT"""

import ctypes
import marshal
import random
import sys

SOURCE = """
def inner():
    upload(size)
def middle():
    inner()
def outer():
    middle()
outer()
"""

upload = ctypes.CDLL(sys.argv[1]).upload
compiled = {size: marshal.dumps(compile(SOURCE, f"/{size}.py", "exec")) for size in (1, 2)}
for size in random.Random(1).choices([1, 2], k=int(sys.argv[2])):
    names = {"upload": upload, "size": size}
    exec(marshal.loads(compiled[size]), names)
    names.clear()
