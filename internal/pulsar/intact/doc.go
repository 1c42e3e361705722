// Package intact makes a pulsar-client-go client whose consumers and readers get each producer's exact bytes.
//
// The library has no option for the faults below. So this package wraps its sockets, above TLS, and hands it
// only entries that it reads rightly. By itself, release 0.21:
//
//   - gives only the last of the uncompressed chunks from C++ or Python;
//   - gives the ciphertext of an uncompressed message from those, or in a Java batch, or acknowledges it unseen;
//   - gives the codec's or the cipher's bytes for an empty message, or acknowledges it unseen;
//   - acknowledges chunks that take over a minute to arrive, and drops the oldest of over 100 messages under way;
//   - leaves in the backlog the chunks that a producer sent again after the last;
//   - loses a message whose key moves to another Key_Shared consumer halfway;
//   - may join two messages with one uuid, from a named producer that starts again.
//
// # Chunks
//
// Chunks are joined when they agree in uuid, chunk count, sizes, key, event time, cluster of origin and publish
// time, and no other first chunk like theirs is stored between them. Pulsar.Client for .NET gives each chunk its
// own publish time, so that may differ if:
//
//   - the consumer gets every entry in order, as on Exclusive and Failover;
//   - the chunks are stored too close together for another message's to fit between;
//   - they have been handed back four times, which takes 30 seconds, and no better match has come;
//   - it has joined such a message from this producer before, and has seen no second message with this uuid.
//
// A Shared dispatcher strands later chunks when two messages have one uuid, and on Pulsar 4.0.7 when it has
// assigned more than the consumer has permits for. Handing the first chunk back frees them, so that is done after
// 2 seconds, and then after twice as long each time, up to a minute.
// That raises the redelivery count.
//
// On Shared and Key_Shared, two messages that agree in uuid, sizes, key and times can be mixed. And a chunk that its
// producer sent again after the last stops a Shared subscription, with any client.
//
// An incomplete message is acknowledged, with a warning, only when the consumer gets an entry that was published
// five minutes or more after its latest chunk arrived. Until then the rest may still be at the broker.
//
// # What it adds
//
// A [Consumer] opens anew for each reconnect, since the library can subscribe twice under one id and then discard
// entries. It writes acknowledgements itself, since the library cannot acknowledge part of a batch in a transaction.
// A transaction's id is added to each entry that is sent, or the broker would deliver what was aborted.
package intact
