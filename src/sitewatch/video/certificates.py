"""Accepts a camera's TLS certificate if the system trusts it, or else if it is the one first seen at that address.

Most cameras sign their own certificates, so the system's trust alone would refuse nearly all of them.
"""

import re
import socket
import ssl
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel, ValidationError

from sitewatch.core.errors import InputError
from sitewatch.files.atomic import write_whole
from sitewatch.system.machine import state_home
from sitewatch.video.source import Source

_DEFAULT_PORTS = {"https": 443, "rtsps": 322, "rtmps": 443}
Address = tuple[str, int]


class _Pin(BaseModel):
    """What is known of a stored certificate. It is the first line of its file."""

    trusted: bool = False
    name: str | None = None
    expires: float = 0.0
    """FFmpeg cannot check a certificate that has no name or is out of date. Only our own connection then does."""


def tls_options(source: Source, timeout: float) -> dict[str, str]:
    """Checks the certificate, and gives the options with which FFmpeg checks it again on its own connection."""
    try:
        url = urlsplit(source.address)
        if url.scheme not in _DEFAULT_PORTS or not url.hostname:
            return {}
        address = url.hostname, url.port or _DEFAULT_PORTS[url.scheme]
    except ValueError:
        raise InputError(f"{source.shown}: its host or port is not valid") from None
    folder = source.certificates or state_home() / "sitewatch/certificates"
    path = folder / (re.sub(r"[^\w.-]", "-", f"{address[0]}_{address[1]}") + ".pem")
    try:
        pin = _accepted(address, path, timeout)
    except TimeoutError:
        raise InputError(f"{source.shown}: no answer within {timeout:.0f} s") from None
    except OSError as error:
        raise InputError(f"{source.shown}: {': '.join(filter(None, (error.filename, error.strerror)))}") from None
    if not pin:
        raise InputError(
            f"{source.shown}: its certificate is not trusted, and is not the one first seen; "
            f"if the camera has been given a new one, delete {path}"
        )
    if time.time() > pin.expires or not (pin.trusted or pin.name):
        return {"tls_verify": "0"}
    if pin.trusted:
        return {"tls_verify": "1"} | ({"ca_file": cafile} if (cafile := ssl.get_default_verify_paths().cafile) else {})
    return {"tls_verify": "1", "ca_file": str(path), "verifyhost": str(pin.name)}


def _accepted(address: Address, path: Path, timeout: float) -> _Pin | None:
    """A trusted certificate is stored too, so that an untrusted one which follows it is not taken for the first."""
    shown, _ = _handshake(address, _accepting_any(), timeout)
    if path.exists():
        header, _, stored = path.read_text(errors="replace").partition("\n")
        with suppress(ValidationError):
            if stored == shown:
                return _Pin.model_validate_json(header.removeprefix("#"))
    pin = None
    with suppress(ssl.SSLError):
        shown, facts = _handshake(address, ssl.create_default_context(), timeout)
        pin = _Pin(trusted=True, expires=ssl.cert_time_to_seconds(facts["notAfter"]))
    if not pin and path.exists():
        return None
    pin = pin or _first_seen(address, shown, timeout)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, f"#{pin.model_dump_json()}\n{shown}")
    return pin


def _first_seen(address: Address, certificate: str, timeout: float) -> _Pin:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        context.load_verify_locations(cadata=certificate)
        _, facts = _handshake(address, context, timeout)
    except ssl.SSLError:
        return _Pin()
    stated = facts.get("subjectAltName", ())
    names = [name.replace("*", "any") for kind, name in stated if kind in ("DNS", "IP Address")]
    names += [name for entry in facts["subject"] for kind, name in entry if kind == "commonName"]
    return _Pin(name=next(iter(names), None), expires=ssl.cert_time_to_seconds(facts["notAfter"]))


def _accepting_any() -> ssl.SSLContext:
    """Old cameras speak only old versions of TLS."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
    return context


def _handshake(address: Address, context: ssl.SSLContext, timeout: float) -> tuple[str, Any]:
    """Gives the certificate as PEM, and if it was verified, its fields. Nothing else is sent."""
    with (
        socket.create_connection(address, timeout) as plain,
        context.wrap_socket(plain, server_hostname=address[0]) as secure,
    ):
        return ssl.DER_cert_to_PEM_cert(secure.getpeercert(binary_form=True) or b""), secure.getpeercert()
