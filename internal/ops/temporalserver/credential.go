package temporalserver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"net"
	"time"

	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/server/common/config"
)

// credential is one certificate with its key, in PEM, made anew at each start. Every port presents it and demands it.
// A key in a header would not do, since Temporal checks none on its history and matching ports.
type credential struct{ certificate, key []byte }

func newCredential() (credential, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return credential{}, err
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "Countersign's embedded Temporal"}, IPAddresses: []net.IP{net.ParseIP(loopback)},
		NotBefore: time.Unix(0, 0), NotAfter: time.Now().AddDate(100, 0, 0), IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return credential{}, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	return credential{pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})}, err
}

// encoded returns both parts as Temporal's config takes them.
func (c credential) encoded() (certificate, key string) {
	return base64.StdEncoding.EncodeToString(c.certificate), base64.StdEncoding.EncodeToString(c.key)
}

func (c credential) forServer() config.RootTLS {
	certificate, key := c.encoded()
	group := config.GroupTLS{
		Server: config.ServerTLS{CertData: certificate, KeyData: key, ClientCAData: []string{certificate}, RequireClientAuth: true},
		Client: config.ClientTLS{RootCAData: []string{certificate}, ServerName: loopback},
	}
	return config.RootTLS{Internode: group, Frontend: group, SystemWorker: config.WorkerTLS{CertData: certificate, KeyData: key, Client: group.Client}}
}

func (c credential) forClient(address string) *envconfig.ClientConfigProfile {
	return &envconfig.ClientConfigProfile{Address: address, Namespace: Namespace,
		TLS: &envconfig.ClientConfigTLS{ClientCertData: c.certificate, ClientKeyData: c.key, ServerCACertData: c.certificate}}
}
