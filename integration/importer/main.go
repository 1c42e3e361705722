// Command importer is built by a test as a module of its own, outside the checkout.
// Given a broker's two URLs and a queue, it prints the first message that is in the EU.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/pulsar-filter/pulsar-filter/client"
)

func main() {
	if err := run(context.Background(), os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, serviceURL, adminURL, queue string) error {
	connection, err := client.Connect(client.Config{ServiceURL: serviceURL, AdminURL: adminURL, UseServerSideFiltering: true})
	if err != nil {
		return err
	}
	defer connection.Close()
	session, err := connection.NewSession()
	if err != nil {
		return err
	}
	consumer, err := session.Subscribe(ctx, client.Queue(queue), client.Selector("region = 'eu'"))
	if err != nil {
		return err
	}
	message, err := consumer.Receive(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("%s\n", message.Body)
	return message.Ack(ctx)
}
