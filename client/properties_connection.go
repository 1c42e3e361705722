package client

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

const noAckTimeout = "a message comes again after Nack, Recover or Rollback, or when its consumer closes, and never by a timer"

func (r *keyReader) config() (c Config) {
	r.readAddresses(&c)
	r.readTLS(&c)
	r.readAuthentication(&c)
	r.readJMS(&c)
	r.readTimes(&c)
	c.ModelsDirectory = r.text("filterd.modelsDirectory")
	if name := r.text(jms.KeyDialect); name != "" && c.Dialect.UnmarshalText([]byte(name)) != nil {
		r.misfit(jms.KeyDialect, "default or starlight")
	}
	switch strings.ToLower(r.text(jms.KeyPlainNames)) {
	case jms.PlainNamesProperties:
		c.PlainNamesAreProperties = true
	case jms.PlainNamesAll, "":
	default:
		r.misfit(jms.KeyPlainNames, "all or properties")
	}
	c.SubscriptionProperties = r.subscriptionProperties()
	c.ProducerDefaults, c.SubscribeDefaults = r.producerOptions(), r.subscribeOptions()

	c.EmulateTransactions = r.isOn("jms.emulateTransactions")
	if r.isOn("enableTransaction") { // which wins in Starlight too
		c.EmulateTransactions = false
	}
	if _, isSet := r.count(consumerKeys+"ackTimeoutMillis", 0); isSet && r.text(consumerKeys+"ackTimeoutMillis") != "0" {
		c.caveats = append(c.caveats, consumerKeys+"ackTimeoutMillis has no effect: "+noAckTimeout)
	}
	r.refuse("connect to the broker or to Pulsar's own proxy", "proxyServiceUrl", "socks5ProxyAddress")
	r.refuse("names are looked up as the system does", "dnsServerAddresses")
	r.ignore("", "java.naming.", "autoCloseConnectionFactory",
		"numIoThreads", "numListenerThreads", "connectionsPerBroker", "connectionMaxIdleSeconds", "useTcpNoDelay", "enableBusyWait",
		"memoryLimitBytes", "statsIntervalSeconds", "description", "lookupProperties.", "concurrentLookupRequest", "maxLookupRequest",
		"maxLookupRedirects", "maxNumberOfRejectedRequestPerConnection", "keepAliveIntervalSeconds", "connectionTimeoutMs",
		"lookupTimeoutMs", "requestTimeoutMs", "readTimeoutMs", "initialBackoffIntervalNanos", "maxBackoffIntervalNanos",
		"dnsLookupBindAddress", "dnsLookupBindPort", "proxyProtocol", "socks5ProxyUsername", "socks5ProxyPassword")
	return c
}

// address is quoted in no error, since it may hold a password.
func (r *keyReader) address(key string, schemes ...string) string {
	address := strings.TrimRight(r.text(key), "/")
	parsed, err := url.Parse(firstHost(address))
	if address != "" && (err != nil || parsed.Hostname() == "" || !slices.Contains(schemes, parsed.Scheme)) {
		r.fail(key, "is not of the form %s://HOST:PORT", strings.Join(schemes, "://HOST:PORT or "))
	}
	return address
}

func firstHost(address string) string {
	first, _, _ := strings.Cut(address, ",")
	return first
}

func (r *keyReader) readAddresses(c *Config) {
	const standalone = "http://localhost:8080"
	broker := func(key string) string { return r.address(key, "pulsar", "pulsar+ssl", "http", "https") }
	web := r.address("webServiceUrl", "http", "https")
	c.ServiceURL = cmp.Or(broker("brokerServiceUrl"), broker("java.naming.provider.url"), broker("serviceUrl"), web, standalone)
	c.ListenerName = r.text("listenerName")
	service, err := url.Parse(firstHost(c.ServiceURL))
	switch {
	case web != "":
		c.AdminURL = firstHost(web)
	case err != nil:
	case service.Scheme == "http" || service.Scheme == "https":
		c.AdminURL = firstHost(c.ServiceURL)
	case service.Hostname() == "localhost" || service.Hostname() == "127.0.0.1":
		c.AdminURL = standalone // Starlight assumes it for any broker, and would send another cluster's token there
	}
	if r.isOn("useTls") && err == nil && service.Scheme != "pulsar+ssl" && service.Scheme != "https" {
		r.fail("useTls", "does not turn TLS on: write pulsar+ssl:// in brokerServiceUrl")
	}
}

func (r *keyReader) readTLS(c *Config) {
	c.TLS = TLS{
		TrustFile: r.text("tlsTrustCertsFilePath"), CertFile: r.text("tlsCertificateFilePath"), KeyFile: r.text("tlsKeyFilePath"),
		AllowInsecure: r.isOn("tlsAllowInsecureConnection"), SkipHostnameCheck: r.isOff("tlsEnableHostnameVerification"),
	}
	if (c.TLS.CertFile == "") != (c.TLS.KeyFile == "") {
		r.fail("tlsCertificateFilePath", "and tlsKeyFilePath go together")
	}
	trustStore, keyStore := r.text("tlsTrustStorePath"), r.text("tlsKeyStorePath")
	if r.isOn("useKeyStoreTls") {
		if trustStore != "" && c.TLS.TrustFile == "" {
			r.unsupported("tlsTrustStorePath", "export the store with keytool -list -rfc, and name that file in tlsTrustCertsFilePath")
		}
		if keyStore != "" && c.TLS.CertFile == "" {
			r.unsupported("tlsKeyStorePath", "export the store to PEM files, and name them in tlsCertificateFilePath and tlsKeyFilePath")
		}
	}
	if protocols := r.text("tlsProtocols"); protocols != "" && !strings.Contains(protocols, "TLSv1.2") {
		r.fail("tlsProtocols", "must include TLSv1.2, since this client offers it beside TLSv1.3; restrict the broker instead")
	}
	r.refuse("this client offers Go's cipher suites; restrict the broker instead", "tlsCiphers")
	r.allowOnly("sslFactoryPlugin", "org.apache.pulsar.common.util.DefaultPulsarSslFactory", "use PEM files")
	// Starlight too overrides tlsHostnameVerificationEnable.
	r.ignore("", "tlsTrustStoreType", "tlsTrustStorePassword", "tlsKeyStoreType", "tlsKeyStorePassword", "tlsHostnameVerificationEnable",
		"sslProvider", "webserviceTlsProvider", "sslFactoryPluginParams", "autoCertRefreshSeconds")
}

func (r *keyReader) readAuthentication(c *Config) {
	key := "authPlugin"
	if r.text("authPluginClassName") != "" && r.text(key) == "" {
		key = "authPluginClassName"
	}
	class, params := strings.TrimPrefix(r.text(key), "com.datastax.oss.pulsar.jms.shaded."), r.text("authParams")
	tokenComesLater := r.isOn("jms.useCredentialsFromCreateConnection")
	switch strings.TrimPrefix(class, "org.apache.pulsar.client.impl.auth.") {
	case "", "AuthenticationDisabled":
	case "AuthenticationToken":
		if tokenComesLater {
			break
		}
		if c.Token, c.TokenFile = access.TokenOf(params); c.Token+c.TokenFile == "" {
			r.fail("authParams", "must be token:TOKEN or file:PATH for AuthenticationToken")
		}
	case "AuthenticationTls":
		if pairs := access.PairsOf(params); params != "" {
			c.TLS.CertFile, c.TLS.KeyFile = pairs["tlsCertFile"], pairs["tlsKeyFile"]
		}
		if c.TLS.CertFile == "" || c.TLS.KeyFile == "" {
			r.fail("authParams", "must be tlsCertFile:PATH,tlsKeyFile:PATH for AuthenticationTls")
		}
	case "oauth2.AuthenticationOAuth2":
		credentials, err := access.OAuth2Of(params)
		if c.OAuth2 = OAuth2(credentials); err != nil {
			r.fail("authParams", "must hold %w", err)
		}
	default:
		r.fail(key, "can only be Pulsar's AuthenticationToken, AuthenticationOAuth2 or AuthenticationTls")
	}
	r.refuse("give the parameters in authParams", "authParamMap.")
	r.refuse("only a proxy may speak for another role", "originalPrincipal")
}

func (r *keyReader) readJMS(c *Config) {
	c.ClientID, c.QueueSubscription = r.text("jms.clientId"), r.text("jms.queueSubscriptionName")
	c.Namespace = r.text("jms.systemNamespace")
	if c.Namespace != "" && !strings.Contains(strings.Trim(c.Namespace, "/"), "/") {
		r.misfit("jms.systemNamespace", "tenant/namespace")
	}
	c.NoAdmin = r.isOff("jms.usePulsarAdmin")
	c.NoQueueCreation = r.isOff("jms.precreateQueueSubscription")
	c.SharedSimpleConsumers = r.isOff("jms.useExclusiveSubscriptionsForSimpleConsumers")
	c.UseServerSideFiltering = r.isOn("jms.useServerSideFiltering")
	c.EnableClientSideEmulation = r.isOn("jms.enableClientSideEmulation")
	c.AcknowledgeRejectedMessages = r.isOn("jms.acknowledgeRejectedMessages")
	c.StickyTransactions = r.isOn("jms.transactionsStickyPartitions")
	c.ForceDeleteTemporary = r.isOn("jms.forceDeleteTemporaryDestinations")
	sharing, _ := r.choice("jms.topicSharedSubscriptionType", "Shared", "Key_Shared", "Failover")
	c.TopicSharing = [...]Sharing{RoundRobin, ByGroup, Failover}[sharing]
	if mapping, _ := r.choice("jms.priorityMapping", "linear", "non-linear"); r.isOn("jms.enableJMSPriority") {
		c.PriorityMapping = [...]PriorityMapping{LinearPriority, NonLinearPriority}[mapping]
	}
	r.ignore("jms.", "allowTemporaryTopicWithoutAdmin", "precreateQueueSubscriptionConsumerQueueSize",
		"maxNumOfProducers", "producerAutoCloseTimeoutSec", "sessionListenersThreads", "maxMessagesLimitsParallelism",
		"connectionConsumerStopTimeout", "connectionConsumerParallelism", "tckUsername", "tckPassword", "useSharedJNDIContext")
}

func (r *keyReader) readTimes(c *Config) {
	c.OperationTimeout, _ = r.duration("operationTimeoutMs", time.Millisecond, 1)
	c.StartupTimeout, _ = r.duration("jms.waitForServerStartupTimeout", time.Millisecond, 0)
	if period, isSet := r.duration("jms.refreshServerSideFiltersPeriod", time.Second, anyInteger); isSet {
		if c.SelectorRefresh = period; period <= 0 {
			c.SelectorRefresh = forEver
		}
	}
	for _, key := range []string{consumerPatternPeriod, consumerPartitionsPeriod, producerPartitionsPeriod} {
		if period, _ := r.duration(key, time.Second, 0); period > 0 {
			c.DiscoveryPeriod = min(cmp.Or(c.DiscoveryPeriod, period), period)
		}
	}
}

func (r *keyReader) subscriptionProperties() map[string]string {
	properties, selectorKey := r.under(consumerSubscriptionProperties), consumerSubscriptionProperties+jms.KeySelector
	if r.isOn(jms.KeyFiltering) || r.isOff(jms.KeyFiltering) {
		properties[jms.KeyFiltering] = strings.ToLower(r.text(jms.KeyFiltering))
	}
	if source := r.text(jms.KeySelector); source != "" {
		properties[jms.KeySelector], selectorKey = source, jms.KeySelector
	}
	if _, err := subscription.NewSubscriptionRule(subscription.Scope{}, properties); err != nil {
		r.fail(selectorKey, "cannot be used: %w", err)
	}
	if len(properties) == 0 {
		return nil
	}
	return properties
}
