package fogstorm.daemon;

import fogstorm.wake.WakingTransport;

/** The transport of a worker whose JVM runs another after it. */
public final class QuickTransport extends WakingTransport {
    /** Frees the port at once, but does not wait out the seconds of quiet with which Netty ends. */
    @Override
    public void term() {
        new Thread(super::term, "netty-end").start();
    }
}
