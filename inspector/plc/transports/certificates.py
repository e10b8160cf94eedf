"""The folder of OPC UA certificates: our own, the peers we trust, and those we refused."""

import hashlib
import ipaddress
import socket
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from inspector.runtime.errors import InputError
from inspector.runtime.files import write_whole

LIFETIME = timedelta(days=20 * 365)  # an expiry would stop the line
MAX_REJECTED = 100  # strangers must not fill the disk


@dataclass(frozen=True)
class Identity:
    certificate: Path
    key: Path
    uri: str


def own_identity(folder: Path, served_host: str | None) -> Identity:
    """Made on first use. `served_host` is named in it, since clients may compare the two."""
    certificate_path, key_path = folder / "own.der", folder / "own-key.pem"
    try:
        (folder / "trusted").mkdir(parents=True, exist_ok=True)
        if not certificate_path.exists():
            _create(certificate_path, key_path, served_host)
        certificate = x509.load_der_x509_certificate(certificate_path.read_bytes())
        # Validation takes tens of milliseconds, and this runs at every attempt to connect.
        key = load_pem_private_key(key_path.read_bytes(), None, unsafe_skip_rsa_key_validation=True)
        if key.public_key() != certificate.public_key():
            raise ValueError("the key belongs to another certificate")
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        uris = names.get_values_for_type(x509.UniformResourceIdentifier)
        if not uris:
            raise ValueError("the certificate names no application URI")
    except (OSError, ValueError, TypeError, x509.ExtensionNotFound) as error:
        raise InputError(
            f"The certificates in {folder} cannot be used: {error}. Name a writable folder; "
            f"delete {certificate_path.name} there to have a new certificate and key made."
        ) from error
    return Identity(certificate_path, key_path, uris[0])


def is_trusted(folder: Path, der: bytes) -> bool:
    """The folder is read each time, so that trusting a peer needs no restart."""
    for path in (folder / "trusted").glob("*"):
        with suppress(OSError, ValueError):
            content = path.read_bytes()
            if b"-----BEGIN" in content:
                content = x509.load_pem_x509_certificate(content).public_bytes(Encoding.DER)
            if content == der:
                return True
    return False


def reject(folder: Path, der: bytes) -> str:
    """Keep a refused certificate for the operator, and say how to trust it."""
    thumbprint = hashlib.sha1(der, usedforsecurity=False).hexdigest()  # as OPC UA tools show it
    path = folder / "rejected" / f"{thumbprint}.der"
    kept = False
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        if not path.exists() and len(list(path.parent.iterdir())) < MAX_REJECTED:
            path.write_bytes(der)
        kept = path.exists()
    return (
        f"The OPC UA peer's certificate (thumbprint {thumbprint}) is not trusted. If it is the "
        f"PLC's, {f'move {path}' if kept else 'export it from the PLC'} into {folder / 'trusted'}."
    )


def _create(certificate_path: Path, key_path: Path, served_host: str | None) -> None:
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    machine = socket.gethostname()
    names: list[x509.GeneralName] = [
        x509.UniformResourceIdentifier(f"urn:{quote(machine)}:panel-inspector"),
        x509.DNSName(machine),
    ]
    if served_host and served_host != machine:
        try:
            names.append(x509.IPAddress(ipaddress.ip_address(served_host)))
        except ValueError:
            names.append(x509.DNSName(served_host))
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "panel-inspector")])
    usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=True,
        key_encipherment=True,
        data_encipherment=True,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )
    roles = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    start = datetime.now(UTC) - timedelta(days=2)  # PLC clocks are often in the wrong time zone
    public = key.public_key()
    certificate = (
        x509.CertificateBuilder(
            subject, subject, public, x509.random_serial_number(), start, start + LIFETIME
        )
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.ExtendedKeyUsage(roles), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(public), critical=False)
        .sign(key, hashes.SHA256())
    )
    secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    write_whole(key_path, secret, 0o600)
    write_whole(certificate_path, certificate.public_bytes(Encoding.DER), 0o644)  # last: it is done
