"""A private CA, and a server's and a client's certificate signed by it."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM
USES = """digital_signature content_commitment key_encipherment data_encipherment key_agreement key_cert_sign crl_sign
encipher_only decipher_only"""


def certificates(folder, client_password):
    """Writes ca, server and client, each as .pem and .key. Gives the settings of an amqtt listener that uses them."""
    keys = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("ca", "server", "client")}
    now, day = datetime.now(UTC), timedelta(days=1)
    for name, key in keys.items():
        use = "key_cert_sign" if name == "ca" else "digital_signature"
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in ("ca", name))
        certificate = (
            x509.CertificateBuilder(
                issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
            )
            .add_extension(x509.BasicConstraints(ca=name == "ca", path_length=None), critical=True)
            .add_extension(x509.KeyUsage(**{each: each == use for each in USES.split()}), critical=True)
            .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
            # Python 3.13 refuses a chain without these two.
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(keys["ca"].public_key()), critical=False)
            .sign(keys["ca"], hashes.SHA256())
        )
        lock = serialization.NoEncryption()
        if name == "client":
            lock = serialization.BestAvailableEncryption(client_password.encode())
        (folder / f"{name}.pem").write_bytes(certificate.public_bytes(PEM))
        (folder / f"{name}.key").write_bytes(key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, lock))
    files = {"cafile": "ca.pem", "certfile": "server.pem", "keyfile": "server.key"}
    return {"ssl": True} | {setting: str(folder / name) for setting, name in files.items()}
