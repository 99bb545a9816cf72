//go:build interop

package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"logtool/scripts/internal/broker"
)

// The stores, as the usual guides make them. The key store that keytool fills has the
// authority's certificate too.
const makeStores = `set -e
keytool() { command keytool -J-XX:TieredStopAtLevel=1 -noprompt "$@"; }
new() { openssl req -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj "/CN=$1" -keyout "$1.key" "${@:2}"; }
sign() { openssl x509 -req -in "$1.csr" -CA ca.pem -CAkey ca.key -CAcreateserial -out "$1.pem" -extfile <(echo subjectAltName=IP:127.0.0.1); }
new ca -x509 -out ca.pem
new other -x509 -out other.pem
new broker -out broker.csr && sign broker && cat broker.key broker.pem >broker-both.pem
new client -out client.csr && sign client
openssl pkcs8 -topk8 -in client.key -passout pass:key-hunter2 | cat - client.pem >client-both.pem
openssl pkcs12 -export -inkey client.key -in client.pem -certfile ca.pem -passout pass:store-hunter2 -out openssl.p12
keytool -importcert -file ca.pem -keystore trust.p12 -storepass store-hunter2
keytool -importcert -file ca.pem -keystore trust.jks -storetype JKS -storepass store-hunter2
keytool -importcert -file ca.pem -keystore keytool.p12 -storepass store-hunter2 -alias ca
keytool -importkeystore -srckeystore openssl.p12 -srcstorepass store-hunter2 -destkeystore keytool.p12 -deststorepass store-hunter2
`

// awkwardPassword needs escapes in both a properties file and JAAS.
const awkwardPassword = `hunter2 "q" \ ${x};=#'`

func startReplayTarget(t *testing.T) *replayTarget {
	c := &replayTarget{state: t.TempDir(), keys: t.TempDir()}
	c.shell(t, makeStores)
	// A broker forgets a producer of old timestamps at each check, which a long replay must outlast.
	b, err := kafka.Prepare(t.Context(), broker.Config{LogDir: t.TempDir(), Properties: broker.Properties{
		"producer.id.expiration.check.interval.ms": "50", "auto.create.topics.enable": "true",
	}})
	check(t, err)
	t.Cleanup(func() { check(t, b.Close()) })
	const scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
	c.saslAddr, err = b.AddListener("SASL_SSL", broker.Properties{
		"sasl.enabled.mechanisms":                               "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
		"listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": scram,
		"listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
		"listener.name.sasl_ssl.plain.sasl.jaas.config":         `org.apache.kafka.common.security.plain.PlainLoginModule required user_ops="hunter2" user_reader="hunter2";`,
		"authorizer.class.name":                                 "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"super.users":                                           "User:ANONYMOUS;User:ops;User:CN=client",
	})
	check(t, err)
	c.sslAddr, err = b.AddListener("SSL", broker.Properties{
		"ssl.keystore.type": "PEM", "ssl.keystore.location": filepath.Join(c.keys, "broker-both.pem"),
		"ssl.truststore.type": "PEM", "ssl.truststore.location": filepath.Join(c.keys, "ca.pem"),
		"listener.name.ssl.ssl.client.auth": "required",
	})
	check(t, err)
	check(t, b.Restart(t.Context()))
	c.node = &node{Broker: b}
	c.client = c.connect(t)
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		altered, err := c.client.Admin().AlterUserSCRAMs(bounded(t), nil, []kadm.UpsertSCRAM{{User: "ops", Mechanism: mechanism, Iterations: 4096, Password: awkwardPassword}})
		check(t, err)
		check(t, altered.Error())
	}
	return c
}

func (c *replayTarget) shell(t *testing.T, script string) {
	t.Helper()
	cmd := exec.CommandContext(bounded(t), "bash", "-c", script)
	cmd.Dir = c.keys
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func (c *replayTarget) testLogins(t *testing.T) {
	const (
		trustPEM = "ssl.truststore.type=PEM\nssl.truststore.location=KEYS/ca.pem\n"
		trustP12 = "ssl.truststore.location=KEYS/trust.p12\nssl.truststore.password=store-hunter2 \n"
		mutual   = "security.protocol=SSL\nssl.keystore.password=store-hunter2\n"
		plain    = "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username=ops password='hunter2';\n"
		scram    = `# as an operator writes it
security.protocol = SASL_SSL
sasl.mechanism: SCRAM-SHA-512
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \
    username="ops" \
    password="hunter2 \\"q\\" \\\\ ${x};=#'";
`
	)
	inline := func(name string) string {
		data, err := os.ReadFile(filepath.Join(c.keys, name))
		check(t, err)
		return strings.ReplaceAll(strings.TrimSpace(string(data)), "\n", " \\\n  ") + "\n"
	}
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "client.properties")
		check(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "KEYS", c.keys)), 0o600))
		return path
	}
	records := sample(0, 50)
	source := replaySource(t, "secure", records)
	args := func(addr, text string) []string {
		return []string{source, "--restart", "--bootstrap-server", addr, "--command-config", file(text)}
	}
	c.create(t, "secure", broker.Properties{})
	rights, err := c.client.Admin().CreateACLs(bounded(t), kadm.NewACLs().Allow("User:reader").Topics("secure").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpRead))
	check(t, err)
	check(t, rights[0].Err)

	// Kafka's own consumer takes the file too.
	windows := strings.ReplaceAll(scram+trustP12, "\n", "\r\n")
	c.replay(t, 0, args(c.saslAddr, windows))
	consumer := kafka.Program(bounded(t), c.keys, "org.apache.kafka.tools.consumer.ConsoleConsumer", "--bootstrap-server", c.saslAddr, "--command-config", file(windows),
		"--topic", "secure", "--partition", "0", "--offset", "earliest", "--max-messages", "50", "--formatter-property", "print.timestamp=true")
	got, err := consumer.Output()
	check(t, err)
	var want []byte
	for _, r := range records {
		if r.Value == nil {
			r.Value = []byte("null")
		}
		want = fmt.Appendf(want, "CreateTime:%d\t%s\n", r.Timestamp, r.Value)
	}
	sameLines(t, "the console consumer's lines", strings.Split(string(got), "\n"), strings.Split(string(want), "\n"))

	// The command that a JKS store is refused with makes one that works.
	jks := strings.Replace(trustP12, "trust.p12", "trust.jks", 1)
	c.shell(t, regexp.MustCompile(`keytool .*`).FindString(c.replay(t, 2, args(c.saslAddr, scram+jks), "JKS"))+" -srcstorepass store-hunter2 -deststorepass store-hunter2")

	all := records
	for _, good := range [][2]string{
		{c.saslAddr, scram + strings.Replace(jks, ".jks", ".jks.p12", 1)},
		{c.saslAddr, strings.Replace(scram, "512", "256", 1) + trustPEM},
		{c.saslAddr, plain + "ssl.truststore.type=PEM\nssl.truststore.certificates=" + inline("ca.pem")},
		{c.sslAddr, mutual + trustPEM + "ssl.keystore.location=KEYS/openssl.p12"},
		{c.sslAddr, mutual + "ssl.keystore.location=KEYS/keytool.p12\n" + strings.Replace(trustP12, "trust.p12", "keytool.p12", 1)},
		{c.sslAddr, mutual + trustPEM + "ssl.keystore.location=KEYS/client-both.pem\nssl.key.password=key-hunter2"},
		{c.sslAddr, mutual + trustPEM + "ssl.keystore.key=" + inline("client.key") + "ssl.keystore.certificate.chain=" + inline("client.pem")},
	} {
		c.replay(t, 0, args(good[0], good[1]))
		all = append(all, records...)
	}
	other := strings.Replace(trustPEM, "ca.pem", "other.pem", 1)
	for _, bad := range [][3]string{
		{c.saslAddr, strings.Replace(scram, "hunter2", "hunter22", 1) + trustPEM, "SASL_AUTHENTICATION_FAILED"},
		{c.saslAddr, strings.Replace(plain, "hunter2", "hunter22", 1) + trustPEM, "SASL_AUTHENTICATION_FAILED"},
		{c.saslAddr, strings.Replace(plain, "ops", "reader", 1) + trustPEM, "may not write"},
		{c.saslAddr, scram + other, "unknown authority"},
		{c.saslAddr, scram + other + "ssl.endpoint.identification.algorithm=", "unknown authority"},
		{c.saslAddr, scram + strings.Replace(trustP12, "hunter2", "hunter22", 1), "ssl.truststore.password is wrong"},
		{c.saslAddr, "security.protocol=SSL\n" + trustPEM, "security.protocol SSL"},
		{c.saslAddr, "", "security.protocol PLAINTEXT"},
		{c.Addr(), scram + trustPEM, "security.protocol SASL_SSL"},
		{c.sslAddr, mutual + trustPEM, "security.protocol SSL"},
		{c.sslAddr, mutual + trustPEM + "ssl.keystore.location=KEYS/client-both.pem\nssl.key.password=hunter22", "ssl.key.password is wrong"},
	} {
		said := c.replay(t, 2, args(bad[0], bad[1]), bad[2])
		if strings.Contains(said, "hunter2") {
			t.Errorf("a password shows in %s", said)
		}
	}
	sameRecords(t, "records of all who were let in", c.served(t, "secure", 0), renumbered(all))
}
