"""Speaks with the voice in a folder: FOLDER PROVIDER [WORDS ...]. A Python session runs beside it.

For each number of words, it times a text of that length five times.
"""

import sys
import timeit
from functools import partial

import numpy as np
import sherpa_onnx
from reporting import mapped_cores, python_session, report

folder, provider, *lengths = sys.argv[1:]
# With no noise, the samples are the same in each run.
vits = sherpa_onnx.OfflineTtsVitsModelConfig(
    model=f"{folder}/model.onnx",
    tokens=f"{folder}/tokens.txt",
    lexicon=f"{folder}/lexicon.txt",
    noise_scale=0,
    noise_scale_w=0,
)
model = sherpa_onnx.OfflineTtsModelConfig(vits=vits, provider=provider, num_threads=4 if lengths else 1)
speaker = sherpa_onnx.OfflineTts(sherpa_onnx.OfflineTtsConfig(model=model))
run_session = python_session()
audio = speaker.generate("hello small world")
seconds = {}
for words in lengths:
    text = "hello small wheel world " * (int(words) // 4)
    seconds[words] = timeit.repeat(partial(speaker.generate, text), number=1, repeat=5)
# The core writes its profile when the session ends.
del speaker
report(samples=np.array(audio.samples), seconds=seconds, session=run_session(), cores=mapped_cores())
