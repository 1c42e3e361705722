package io.github.pulsarfilter.hook.broker;

import io.github.pulsarfilter.hook.model.Position;
import io.github.pulsarfilter.hook.model.Verdict;

/** A subscription's dispatcher. A call that changes it needs its monitor. */
public interface Dispatcher {
  /** Whether this thread holds the monitor, as a backlog analysis does not. */
  boolean isDispatching();

  /** Whether {@link #putBack} works. */
  boolean canPutBack();

  /**
   * Has an entry of this read offered again, ahead of later ones and with no redelivery counted.
   */
  void putBack(Entry entry);

  /** Whether it keeps a set of entries to replay. If not, it rewinds for each new consumer. */
  boolean canReplay();

  /** Adds to that set, with no redelivery counted. Call {@link #wake} afterwards. */
  void replay(Position position);

  /** Whether it has been sent. That stays so until the cursor has its acknowledgement. */
  boolean isWithAConsumer(Position position);

  /** Returns null unless it is Shared, and can be steered. */
  SharedQueue queue();

  /**
   * Returns whether permits may be taken now. A Shared dispatcher that finds none forgets a read
   * that holds chunks, so a read that is waiting is cancelled, and one under way must finish first.
   *
   * @param filtering the caller is itself the send in progress, or knows that it is of a replay
   */
  boolean stopReading(boolean filtering);

  /**
   * Limits the next read; it doubles the limit back by itself. Returns false for a dispatcher that
   * cannot be paced, such as Key_Shared's, which reorders each read.
   */
  boolean limitNextRead(int entries);

  /** Has it read, if it has permits. */
  void wake();

  /** Corrects the broker's count of rejected or rescheduled messages. */
  void count(Verdict verdict, long messages);

  /** Whether a dispatch rate applies, and counts the entries that a filter drops. */
  boolean throttlesDrops();

  /** Whether a new Key_Shared consumer gets nothing until all that was read is acknowledged. */
  boolean keepsNewcomersWaiting();

  /** Whether it may have given up on its replays, after a read of which it sent nothing. */
  boolean mayNeglectReplays();

  void resumeReplays();

  /** Lets it read as far as the last hole, if it has paused at their limit. It needs no monitor. */
  void readToLastHole();
}
