package knaster

import (
	"crypto/x509"
	"os"
	"path/filepath"
	"runtime"
)

var bundles = []string{
	"/etc/ssl/certs/ca-certificates.crt",
	"/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/ssl/ca-bundle.pem",
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
	"/etc/ssl/cert.pem",
}

// systemAuthorities gives those that docs/sdks.md defines, or nil for the platform's store. Go's own pool would trust
// the system's folders beside SSL_CERT_FILE, and may be empty without an error.
func systemAuthorities() (*x509.CertPool, error) {
	var files []string
	pool, found := x509.NewCertPool(), false
	place := "the system's usual files"
	file, folders := os.Getenv("SSL_CERT_FILE"), os.Getenv("SSL_CERT_DIR")
	switch {
	case file != "" || folders != "":
		place, files = "what SSL_CERT_FILE and SSL_CERT_DIR name", filesIn(folders)
		if file != "" {
			text, err := readFile(file, "the file that SSL_CERT_FILE names")
			if err != nil {
				return nil, err
			}
			found = pool.AppendCertsFromPEM(text)
		}
	case runtime.GOOS == "darwin" || runtime.GOOS == "windows":
		return nil, nil
	default:
		for _, bundle := range bundles {
			if _, err := os.Stat(bundle); err == nil {
				place, files = bundle, []string{bundle}
				break
			}
		}
	}
	for _, file := range files {
		if text, err := os.ReadFile(file); err == nil && pool.AppendCertsFromPEM(text) {
			found = true
		}
	}
	if !found {
		return nil, invalidf(
			"no TLS authority can be read from %s; set SSL_CERT_FILE, or give a file of authorities", place)
	}
	return pool, nil
}

func filesIn(folders string) (files []string) {
	for _, folder := range filepath.SplitList(folders) {
		// A folder that cannot be read has no authority.
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				files = append(files, path)
			}
		}
	}
	return files
}
