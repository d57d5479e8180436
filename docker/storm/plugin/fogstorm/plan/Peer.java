package fogstorm.plan;

import java.util.List;

/**
 * Judges whether another worker answers. A ping is (sent, echo, held): the sender's clock, the
 * newest such time that it got from the receiver, and how long ago it got that. So each ping is also
 * an answer, and no two clocks are compared. All times are in nanoseconds.
 */
final class Peer {
    /** The time between two pings to a peer. */
    static final long BEAT = 250_000_000;

    /** The time that a peer has for its first answer, since workers do not all start at once. */
    private static final long GRACE = 60_000_000_000L;
    /** A link's delay may grow by this factor before it counts as silence. */
    private static final int DELAY_FACTOR = 10;
    /** This many fresh answers in a row end a silence. */
    private static final int ANSWERS_TO_RECOVER = 2;
    /** The "held" of a ping that answers none, and the shortest trip before any is known. */
    private static final long NOTHING = -1;

    private final long timeout;
    private final long started;
    private boolean pinged;
    private long theirTime;
    private long pingedAt;
    private long lastEcho;
    private long shortestTrip = NOTHING;
    /** The time since the last answer. It is counted in our own beats, so that a pause of this worker is not blamed on the peer. */
    private long quiet;
    private int freshAnswers;
    private boolean silent;

    Peer(long timeout, long now) {
        this.timeout = timeout;
        started = now;
    }

    /** Counts a beat, and returns the ping to send. */
    synchronized List<Object> beat(long now) {
        quiet += BEAT;
        if (quiet > silenceLimit()) {
            silent = true;
            freshAnswers = 0;
        }
        return List.of(now, theirTime, pinged ? now - pingedAt : NOTHING);
    }

    /** Takes the peer's ping. */
    synchronized void hear(long sent, long echo, long held, long now) {
        pinged = true;
        theirTime = sent;
        pingedAt = now;
        long age = now - echo;
        if (held == NOTHING || echo == lastEcho || age < 0 || age > now - started) {
            return; // it answers nothing new, or a worker that was here before this one
        }
        lastEcho = echo;
        quiet = 0;
        long trip = Math.max(age - held, 0);
        freshAnswers = age <= silenceLimit() ? Math.min(freshAnswers + 1, ANSWERS_TO_RECOVER) : 0;
        shortestTrip = shortestTrip == NOTHING ? trip : Math.min(shortestTrip, trip);
        silent &= freshAnswers < ANSWERS_TO_RECOVER;
    }

    synchronized boolean isSilent() {
        return silent;
    }

    /** Returns how long the peer may be quiet. An answer may wait a beat at the peer, and another until it is counted here. */
    private long silenceLimit() {
        return Math.max(timeout, shortestTrip == NOTHING ? GRACE : DELAY_FACTOR * shortestTrip + 2 * BEAT);
    }
}
