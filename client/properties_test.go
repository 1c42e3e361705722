package client

import (
	"errors"
	"log/slog"
	"maps"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

const (
	tokenPlugin = "authPlugin=org.apache.pulsar.client.impl.auth.AuthenticationToken\n"
	tlsPlugin   = "authPlugin=org.apache.pulsar.client.impl.auth.AuthenticationTls\n"
)

func configOfText(t *testing.T, file string) Config {
	t.Helper()
	config, err := ReadConfig(strings.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestPropertiesSetTheirFields(t *testing.T) {
	for file, want := range map[string]Config{
		"numIoThreads=4": {},
		"authPlugin=\nauthParams=\ntlsTrustCertsFilePath=\nuseKeyStoreTls=false\ntlsTrustStoreType=JKS\nenableTransaction=false": {},
		"jms.clientId=a\njms.clientId=b":                                 {ClientID: "b"},
		"\ufeffjms.clientId : caf\\\r\n  é \r\n":                         {ClientID: "café"},
		"jms.systemNamespace=shop/eu":                                    {Namespace: "shop/eu"},
		"jms.queueSubscriptionName=work":                                 {QueueSubscription: "work"},
		"jms.usePulsarAdmin=FALSE":                                       {NoAdmin: true},
		"jms.usePulsarAdmin=true\njms.useServerSideFiltering=false":      {},
		"jms.precreateQueueSubscription=false":                           {NoQueueCreation: true},
		"jms.useExclusiveSubscriptionsForSimpleConsumers=false":          {SharedSimpleConsumers: true},
		"jms.useServerSideFiltering=True ":                               {UseServerSideFiltering: true},
		"jms.enableClientSideEmulation=true":                             {EnableClientSideEmulation: true},
		"jms.acknowledgeRejectedMessages=true":                           {AcknowledgeRejectedMessages: true},
		"jms.emulateTransactions=true":                                   {EmulateTransactions: true},
		"jms.emulateTransactions=true\nenableTransaction=true":           {},
		"jms.transactionsStickyPartitions=true":                          {StickyTransactions: true},
		"jms.forceDeleteTemporaryDestinations=true":                      {ForceDeleteTemporary: true},
		"jms.topicSharedSubscriptionType=key_shared":                     {TopicSharing: ByGroup},
		"jms.topicSharedSubscriptionType=Failover":                       {TopicSharing: Failover},
		"jms.priorityMapping=non-linear":                                 {},
		"jms.enableJMSPriority=true":                                     {PriorityMapping: LinearPriority},
		"jms.enableJMSPriority=true\njms.priorityMapping=non-linear":     {PriorityMapping: NonLinearPriority},
		"jms.refreshServerSideFiltersPeriod=300":                         {SelectorRefresh: 5 * time.Minute},
		"jms.refreshServerSideFiltersPeriod=-1":                          {SelectorRefresh: forEver},
		"jms.waitForServerStartupTimeout=9223372036854775807":            {StartupTimeout: forEver},
		"operationTimeoutMs=1500\nlistenerName=inside":                   {OperationTimeout: 1500 * time.Millisecond, ListenerName: "inside"},
		"server.port=80\npulsar.jms.configuration.jms.clientId=spring":   {ClientID: "spring"},
		"filterd.plainNames=Properties":                                  {PlainNamesAreProperties: true},
		"filterd.modelsDirectory=/models\nfilterd.dialect=Starlight":     {ModelsDirectory: "/models", Dialect: selector.Starlight},
		consumerPatternPeriod + "=9\n" + producerPartitionsPeriod + "=7": {DiscoveryPeriod: 7 * time.Second},

		"jms.filtering=TRUE\njms.selector=a = '${b}'":              {SubscriptionProperties: map[string]string{"jms.filtering": "true", "jms.selector": "a = '${b}'"}},
		"consumerConfig.subscriptionProperties.filterd.exact=true": {SubscriptionProperties: map[string]string{"filterd.exact": "true"}},

		tokenPlugin + "authParams=token:a.b.c":                                      {Token: "a.b.c"},
		tokenPlugin + "authParams=a.b.c":                                            {Token: "a.b.c"},
		tokenPlugin + `authParams={"token": "a.b.c"}`:                               {Token: "a.b.c"},
		tokenPlugin + "authParams=file:///run/my%20token":                           {TokenFile: "/run/my token"},
		tokenPlugin + "jms.useCredentialsFromCreateConnection=true":                 {},
		tlsPlugin + "authParams=tlsCertFile:/c.pem,tlsKeyFile:/c.key":               {TLS: TLS{CertFile: "/c.pem", KeyFile: "/c.key"}},
		tlsPlugin + "tlsCertificateFilePath=/c.pem\ntlsKeyFilePath=/c.key":          {TLS: TLS{CertFile: "/c.pem", KeyFile: "/c.key"}},
		"tlsAllowInsecureConnection=true\ntlsProtocols=TLSv1.3,TLSv1.2":             {TLS: TLS{AllowInsecure: true}},
		"tlsEnableHostnameVerification=false":                                       {TLS: TLS{SkipHostnameCheck: true}},
		"useKeyStoreTls=true\ntlsTrustStorePath=t.jks\ntlsTrustCertsFilePath=t.pem": {TLS: TLS{TrustFile: "t.pem"}},

		"authPluginClassName=com.datastax.oss.pulsar.jms.shaded.org.apache.pulsar.client.impl.auth.AuthenticationToken\nauthParams=t": {Token: "t"},
	} {
		want.ServiceURL, want.AdminURL = "http://localhost:8080", "http://localhost:8080"
		if got := configOfText(t, file); !reflect.DeepEqual(got, want) {
			t.Errorf("%q:\n got %+v\nwant %+v", file, got, want)
		}
	}
}

func TestPropertiesGiveBothAddresses(t *testing.T) {
	for file, want := range map[string][2]string{
		"webServiceUrl=https://a:8443/\nbrokerServiceUrl=pulsar+ssl://b:6651/\nuseTls=true": {"pulsar+ssl://b:6651", "https://a:8443"},

		"webServiceUrl=http://a:8080,b:8080":      {"http://a:8080,b:8080", "http://a:8080"},
		"serviceUrl=https://a":                    {"https://a", "https://a"},
		`brokerServiceUrl=pulsar\://localhost\:1`: {"pulsar://localhost:1", "http://localhost:8080"},
		"brokerServiceUrl=pulsar://[::2]:6650":    {"pulsar://[::2]:6650", ""},

		"java.naming.factory.initial=x\njava.naming.provider.url=pulsar://b:6650\nautoCloseConnectionFactory=true": {"pulsar://b:6650", ""},
	} {
		if got := configOfText(t, file); got.ServiceURL != want[0] || got.AdminURL != want[1] {
			t.Errorf("%q gives %q and %q, want %q", file, got.ServiceURL, got.AdminURL, want)
		}
	}
}

func applied[Options any, Option ~func(*Options)](options []Option) (o Options) {
	for _, option := range options {
		option(&o)
	}
	return o
}

func TestProducerProperties(t *testing.T) {
	for settings, want := range map[string]producerOptions{
		"compressionType=ZSTD sendTimeoutMs=2000 maxPendingMessages=7":                  {codec: Zstd, timeout: 2 * time.Second, maxPending: 7},
		"batchingMaxMessages=5 batchingMaxPublishDelayMicros=1500 batchingMaxBytes=900": {batchSize: 5, batchDelay: 1500 * time.Microsecond, batchBytes: 900},
		"batchingMaxMessages=5 batchingEnabled=false":                                   {batchSize: 1},
		"batchingMaxMessages=0 batchingMaxBytes=-1 maxPendingMessages=0":                {},
		"batchingEnabled=true batcherBuilder=KEY_BASED":                                 {batchByGroup: true},
		"chunkingEnabled=true chunkMaxMessageSize=-1":                                   {chunking: true},
		"chunkingEnabled=true chunkMaxMessageSize=1000":                                 {chunking: true, chunkBytes: 1000},
		"chunkMaxMessageSize=1000 accessMode=Shared blockIfQueueFull=true":              {},
	} {
		config := configOfText(t, strings.ReplaceAll(" "+settings, " ", "\n"+producerKeys))
		if got := applied(config.ProducerDefaults); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", settings, got, want)
		}
	}
}

func TestConsumerPropertiesInAFileAndOnADestination(t *testing.T) {
	const retry, dead = " negativeAckRedeliveryBackoff.", " deadLetterPolicy."
	for settings, want := range map[string]subscribeOptions{
		" receiverQueueSize=10 consumerName=me":                                    {prefetch: 10, consumerName: "me"},
		" receiverQueueSize=0 ackTimeoutMillis=0 properties.team=billing":          {prefetch: 1},
		" negativeAckRedeliveryDelayMicros=250000":                                 {backoff: backoff{250 * time.Millisecond, 250 * time.Millisecond, 1}},
		" negativeAckRedeliveryDelayMicros=1" + retry + "multiplier=1.5":           {backoff: backoff{10 * time.Second, 10 * time.Minute, 1.5}},
		retry + "minDelayMs=5" + retry + "maxDelayMs=80" + retry + "multiplier=-1": {backoff: backoff{5 * time.Millisecond, 80 * time.Millisecond, 2}},

		dead + "maxRedeliverCount=3" + dead + "initialSubscriptionName=s": {deadLetters: &DeadLetterPolicy{MaxDeliveries: 4, Subscription: "s"}},
		dead + "maxRedeliverCount=1" + dead + "deadLetterTopic=dead":      {deadLetters: &DeadLetterPolicy{MaxDeliveries: 2, Topic: "persistent://public/default/dead"}},
		dead + "maxRedeliverCount=1" + dead + "deadLetterTopic=a/b/dead":  {deadLetters: &DeadLetterPolicy{MaxDeliveries: 2, Topic: "persistent://a/b/dead"}},
	} {
		config := configOfText(t, strings.ReplaceAll(settings, " ", "\n"+consumerKeys))
		if got := applied(config.SubscribeDefaults); !reflect.DeepEqual(got, want) {
			t.Errorf("%s, in a file:\n got %+v\nwant %+v", settings, got, want)
		}
		a, err := Queue("q?" + strings.ReplaceAll(settings, " ", "&"+consumerKeys)[1:]).resolve(&config)
		options, refused := subscribeOptionsOf(a.overrides)
		if got := applied(options); err != nil || refused != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s, on a destination: %v, %v\n got %+v\nwant %+v", settings, err, refused, got, want)
		}
	}
}

func TestADestinationsSettingsWinAndAreChecked(t *testing.T) {
	connection, err := Connect(configOfText(t, "consumerConfig.receiverQueueSize=1\nconsumerConfig.consumerName=me"))
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	p, err := connection.plan(Queue("q?consumerConfig.receiverQueueSize=3"), []SubscribeOption{Prefetch(2)})
	if err != nil || p.prefetch != 3 || p.consumerName != "me" {
		t.Errorf("got %+v, %v", p, err)
	}
	for query, want := range map[string]string{
		"receiverQueueSize=3":                         "did you mean consumerConfig.receiverQueueSize?",
		"jms.clientId=a":                              `unknown key "jms.clientId"`,
		"consumerConfig.subscriptionProperties.a=b":   "consumerConfig.subscriptionProperties.a is not supported: it is for the whole connection",
		"consumerConfig.receiverQueueSize=3000000000": "not a whole number up to 2147483647",
	} {
		if _, err := connection.plan(Queue("q?"+query), nil); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "q?") {
			t.Errorf("%s: got error %v, want one with %q", query, err, want)
		}
	}
}

func TestBadPropertiesAreNamedAndSecretsAreNot(t *testing.T) {
	for file, want := range map[string]string{
		"# nothing\n":                        "the properties file has no key",
		"\n\njms.clientID=a":                 `line 3: unknown key "jms.clientID"; did you mean jms.clientId?`,
		"useServerSideFiltering=true":        "did you mean jms.useServerSideFiltering?",
		"consumerConfig.maxRedeliverCount=1": "did you mean consumerConfig.deadLetterPolicy.maxRedeliverCount?",
		"producerConfig.compresionType=LZ4":  "did you mean producerConfig.compressionType?",
		"authParam=token:SECRET":             `unknown key "authParam"; did you mean authParams?`,
		"colour=SECRET\nflavour=x":           "line 1: unknown key \"colour\"\nline 2: unknown key \"flavour\"",
		"jms.clientId=C:\\users\\SECRET":     `line 1: \u needs four`,

		"jms.usePulsarAdmin=yes":                    `jms.usePulsarAdmin is "yes", not true or false`,
		"jms.filtering=true # on":                   `jms.filtering is "true # on", not true or false`,
		"jms.topicSharedSubscriptionType=Exclusive": "not Shared, Key_Shared or Failover",
		"jms.systemNamespace=shop":                  `is "shop", not tenant/namespace`,
		"operationTimeoutMs=30s":                    `operationTimeoutMs is "30s", not a whole number from 1`,
		"jms.refreshServerSideFiltersPeriod=1.5":    `is "1.5", not a whole number`,
		"webServiceUrl=pulsar://me:SECRET@a:6650":   "webServiceUrl is not of the form http://HOST:PORT or https://HOST:PORT",
		"brokerServiceUrl=localhost:6650":           "brokerServiceUrl is not of the form pulsar://",
		"brokerServiceUrl=pulsar://a\nuseTls=true":  "line 2: useTls does not turn TLS on",
		"tlsKeyFilePath=/c.key":                     "tlsCertificateFilePath and tlsKeyFilePath go together",

		tokenPlugin + "authParams=token:${SECRET}":          "authParams holds ${...}, which is not expanded",
		tokenPlugin + "authParams=token:a.\nSECRETSECRET==": "line 3: it is not key=value",
		tokenPlugin + `authParams={"tokn": "SECRET"}`:       "authParams must be token:TOKEN or file:PATH",
		tokenPlugin:                     "authParams must be token:TOKEN or file:PATH",
		tlsPlugin + "authParams=SECRET": "authParams must be tlsCertFile:PATH,tlsKeyFile:PATH",

		"authPlugin=org.apache.pulsar.client.impl.auth.oauth2.AuthenticationOAuth2\nauthParams=SECRET": "line 2: authParams must hold client credentials",
		"authPlugin=org.apache.pulsar.client.impl.auth.AuthenticationSasl\nauthParams=SECRET":          "line 1: authPlugin can only be",
		"useKeyStoreTls=true\ntlsTrustStorePath=t.jks\ntlsTrustStorePassword=SECRET":                   "line 2: tlsTrustStorePath is not supported: export",
		"useKeyStoreTls=true\ntlsKeyStorePath=k.jks":                                                   "tlsKeyStorePath is not supported",

		"authParamMap.token=SECRET":                                  "authParamMap.token is not supported",
		"tlsProtocols=TLSv1.3":                                       "tlsProtocols must include TLSv1.2",
		"producerConfig.encryptionKeys=k":                            "producerConfig.encryptionKeys is not supported",
		"consumerConfig.deadLetterPolicy.deadLetterTopic=d":          "maxRedeliverCount is missing",
		"consumerConfig.deadLetterPolicy.maxRedeliverCount=0":        "not a whole number from 1",
		"consumerConfig.negativeAckRedeliveryBackoff.maxDelayMs=5":   "maxDelayMs (5) is below minDelayMs (10000)",
		"consumerConfig.negativeAckRedeliveryBackoff.multiplier=0.5": "not a number from 1",
	} {
		_, err := ReadConfig(strings.NewReader(file))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: got error %v, want one with %q", file, err, want)
		}
	}
}

func TestAFileOfAnotherKindGivesAShortError(t *testing.T) {
	properties := map[string]string{}
	for i := range 10_000 {
		properties[strconv.Itoa(i)] = "x"
	}
	_, err := ConfigFromProperties(properties)
	if err == nil || strings.Count(err.Error(), "unknown key") != maxFaults || !strings.HasSuffix(err.Error(), "and more") {
		t.Errorf("got %.2000v", err)
	}
}

func TestPropertiesKeepTheCauseOfAnError(t *testing.T) {
	_, err := ConfigFromProperties(map[string]string{"jms.filtering": "true", "jms.selector": "a =="})
	if _, isSelectors := errors.AsType[*selector.Error](err); !isSelectors || !strings.Contains(err.Error(), "jms.selector cannot be used") {
		t.Errorf("a bad selector gives %v", err)
	}
	if _, err := ReadConfig(iotest.ErrReader(os.ErrPermission)); !errors.Is(err, os.ErrPermission) {
		t.Errorf("an unreadable file gives %v", err)
	}
}

func TestTheManualNamesEveryKey(t *testing.T) {
	manual, err := os.ReadFile("../docs/client-configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	r := newKeyReader(nil)
	r.config()
	group := regexp.MustCompile(`^(producer|consumer)Config\.`)
	for key := range maps.Keys(r.known) {
		name := group.ReplaceAllString(key, "")
		if strings.HasSuffix(name, ".") {
			name += "*"
		}
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("%s is not in the manual", key)
		}
	}
}

func FuzzReadConfig(f *testing.F) {
	f.Add(tokenPlugin + "authParams=token:a\njms.filtering=true\njms.selector=a = 1\nwebServiceUrl=http://a:1")
	f.Add("consumerConfig.negativeAckRedeliveryBackoff.minDelayMs=5\nproducerConfig.batchingMaxMessages=2\njms.systemNamespace=a/b")
	f.Fuzz(func(t *testing.T, file string) {
		config, err := ReadConfig(strings.NewReader(file))
		if err != nil {
			return
		}
		c := new(Connection)
		if c.config, err = config.completed(); err == nil {
			_, err = c.producerOptions(nil)
		}
		if err != nil {
			t.Errorf("the file was accepted, but not its Config: %v", err)
		}
	})
}

func TestKeysThatAskForMoreAreAcceptedWithAWarning(t *testing.T) {
	for line, want := range map[string]string{"consumerConfig.ackTimeoutMillis=1000": "never by a timer"} {
		var logged strings.Builder
		config := configOfText(t, line)
		config.ServiceURL, config.Logger = "pulsar://localhost:6650", slog.New(slog.NewTextHandler(&logged, nil))
		connection, err := Connect(config) // which reaches no broker
		if err != nil || connection.Close() != nil || !strings.Contains(logged.String(), want) {
			t.Errorf("%s gave %v, and logged %q", line, err, logged.String())
		}
	}
}
