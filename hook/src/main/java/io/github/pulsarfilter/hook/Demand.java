package io.github.pulsarfilter.hook;

import io.github.pulsarfilter.proto.Offer;
import java.util.Set;

/**
 * What a request must have been asked for its answers to serve a subscription.
 *
 * @param lastRule it covers the rules up to this id
 * @param thinFor it wanted thin copies for these parties
 */
record Demand(long lastRule, Set<Offer> thinFor) {}
