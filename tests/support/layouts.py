"""Real libraries, in the layouts of GitHub's releases and of NuGet's packages."""

import io
import json
import tarfile
import zipfile
from pathlib import Path

from ortwheel import catalog
from ortwheel.cache import Cache
from ortwheel.fetch import Fetcher

PINS = catalog.load().archives
DIRECTML_TERMS = b"MICROSOFT SOFTWARE LICENSE TERMS\nA stand-in for those of DirectML.\n"


def pinned(name, *roles):
    return Fetcher(Cache.default()).members(PINS[name], roles or PINS[name].members)


def download(registry, project, file, size, sha256):
    archive = catalog.Archive(project, registry, project, "", file, size, sha256, {})
    return Fetcher(Cache.default()).archive(archive)


def _content(each):
    return each.read_bytes() if isinstance(each, Path) else each


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, each in files.items():
            archive.writestr(name, _content(each))
    return buffer.getvalue()


def tarred(files):
    """A text is where a link leads."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=0) as archive:
        for name, each in files.items():
            entry = tarfile.TarInfo(name)
            if isinstance(each, str):
                entry.type, entry.linkname = tarfile.SYMTYPE, each
                archive.addfile(entry)
            else:
                entry.size = len(content := _content(each))
                archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def release(pin, *roles, top="top"):
    """The files of a GitHub release."""
    files = {f"include/{path}": each for path, each in _headers().items()}
    for role, path in pinned(pin, *roles, "license", "notices").items():
        name = Path(PINS[pin].members[role].path).name
        files[name if role in ("license", "notices") else f"lib/{name}"] = path
    return {f"{top}/{name}": each for name, each in files.items()}


def _headers():
    return {Path(PINS["headers"].members[role].path).name: path for role, path in pinned("headers").items()}


def nuget_feed(url, version):
    """A V3 feed's files, with the DirectML runtime for two machines and the package that it depends on."""
    x64, arm = pinned("directml-windows-x86_64"), pinned("directml-windows-arm64")
    nuspec = b"""<package xmlns="http://schemas.microsoft.com/packaging/2013/05/nuspec.xsd"><metadata>
        <dependencies><group><dependency id="Microsoft.ML.OnnxRuntime.Managed" version="1.0.0"/>
        <dependency id="Microsoft.AI.DirectML" version="[1.15.4, )"/></group></dependencies>
        </metadata></package>"""
    packages = {
        ("microsoft.ml.onnxruntime.directml", version): {
            "Microsoft.ML.OnnxRuntime.DirectML.nuspec": nuspec,
            "LICENSE": x64["license"],
            "ThirdPartyNotices.txt": x64["notices"],
            "runtimes/win-arm64/native/onnxruntime.dll": arm["core"],
            "runtimes/win-x64/native/onnxruntime.dll": x64["core"],
            **{f"build/native/include/{name}": path for name, path in _headers().items()},
        },
        ("microsoft.ai.directml", "1.15.4"): {
            "LICENSE.txt": DIRECTML_TERMS,
            "ThirdPartyNotices.txt": b"DirectML's notices",
            "bin/arm64-win/DirectML.dll": arm["directml"],
            "bin/x64-xbox-scarlett-231000/DirectML.dll": x64["directml"].read_bytes() + b"for another system",
            "bin/x64-win/DirectML.dll": x64["directml"],
        },
    }
    index = {"resources": [{"@id": f"{url}/flat/", "@type": "PackageBaseAddress/3.0.0"}]}
    files = {"/index.json": json.dumps(index).encode()}
    for (name, number), content in packages.items():
        files[f"/flat/{name}/index.json"] = json.dumps({"versions": [number]}).encode()
        files[f"/flat/{name}/{number}/{name}.{number}.nupkg"] = zipped(content)
    return files


def write(folder, files):
    for name, each in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(_content(each))
    return folder
