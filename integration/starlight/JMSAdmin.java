package com.datastax.oss.pulsar.jms.api;

/** Stands in for an interface that Starlight's client needs to load, and the tests never call. */
public interface JMSAdmin {}
