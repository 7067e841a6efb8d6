"""A certificate of the class's own, so that passwords never cross a network in the clear."""

import socket
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from workbench.files import write_atomically

FILE_NAME = "https.pem"

_LIFETIME, _LAST_DAYS = timedelta(days=365), timedelta(days=7)


def own_certificate(folder: Path, host: str) -> tuple[Path, str]:
    """The file with the key and the certificate, and the fingerprint that browsers show."""
    path, now = folder.absolute() / FILE_NAME, datetime.now(UTC)
    names = [_name(one) for one in dict.fromkeys([host, socket.gethostname(), "localhost"]) if one]
    try:
        certificate = x509.load_pem_x509_certificate(path.read_bytes())
        named = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        serves = names[0] in list(named) and now + _LAST_DAYS < certificate.not_valid_after_utc
    except (FileNotFoundError, ValueError, x509.ExtensionNotFound):
        serves = False
    if not serves:
        key = ec.generate_private_key(ec.SECP256R1())
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "workbench hub")])
        certificate = (
            x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + _LIFETIME)
            .add_extension(x509.SubjectAlternativeName(names), critical=False)
            .sign(key, hashes.SHA256())
        )
        pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
        secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
        write_atomically(path, secret + certificate.public_bytes(pem), 0o600)
    return path, certificate.fingerprint(hashes.SHA256()).hex(":").upper()


def _name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())
