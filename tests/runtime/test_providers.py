import pytest

import ortgpu
from support import models


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("directml", "DirectML is for Windows"),
        ("DmlExecutionProvider", "for Windows"),
        ("coreml", "for macOS"),
    ],
)
def test_g9_another_systems_provider(name, text):
    with pytest.raises(ortgpu.ProviderError, match=text):
        ortgpu.InferenceSession(models.double(), providers=[name])
