/**
 * Everything that reaches past Pulsar's filter interface. Each feature is probed by itself, so on a
 * broker that differs it switches off alone and plain filtering goes on.
 */
package io.github.pulsarfilter.hook.internals;
