"""Throwaway certificate authorities."""

import datetime
import ipaddress

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


class Authority:
    def __init__(self, name):
        self._key = _new_key()
        self._name = _distinguished(name)
        self.certificate = self._sign(self._name, self._key, x509.BasicConstraints(True, None))

    def issue(self, hosts):
        """A server's certificate and private key, as PEM."""
        key = _new_key()
        names = x509.SubjectAlternativeName([_alternative_name(host) for host in hosts])
        return self._sign(_distinguished("server"), key, names), _pem(key)

    def _sign(self, subject, key, extension):
        now, day = datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(days=1)
        return (
            x509.CertificateBuilder(
                self._name, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
            )
            .add_extension(extension, critical=False)
            .sign(self._key, hashes.SHA256())
            .public_bytes(Encoding.PEM)
        )


def private_key():
    return _pem(_new_key())


def _new_key():
    return ec.generate_private_key(ec.SECP256R1())


def _pem(key):
    return key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())


def _distinguished(name):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])


def _alternative_name(host):
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
