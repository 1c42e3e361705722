package client_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/client"
)

func ExampleReadConfig() {
	config, err := client.ReadConfig(strings.NewReader(`
webServiceUrl=https://pulsar.example.com:8443
brokerServiceUrl=pulsar+ssl://pulsar.example.com:6651
authPlugin=org.apache.pulsar.client.impl.auth.AuthenticationToken
authParams=file:///run/secrets/pulsar-token
jms.useServerSideFiltering=true
jms.filtering=true
jms.selector=region = 'eu' \
             AND total > 100
`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(config.TokenFile)
	fmt.Println(config.SubscriptionProperties["jms.selector"])
	// Output:
	// /run/secrets/pulsar-token
	// region = 'eu' AND total > 100
}

func ExampleConfigFromProperties() {
	_, err := client.ConfigFromProperties(map[string]string{
		"consumerConfig.receiverQueueSize": "many",
		"jms.useServerSideFilter":          "true",
	})
	fmt.Println(err)
	// Output:
	// client: consumerConfig.receiverQueueSize is "many", not a whole number from 0
	// unknown key "jms.useServerSideFilter"; did you mean jms.useServerSideFiltering?
}
