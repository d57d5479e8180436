package fogstorm.measure;

import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;

/** The ports on which a device's agent listens. The package testbed/agent defines what crosses them. */
public enum Agent {
    SENSORS(7001),
    SPANS(7002),
    RESULTS(7003),
    ECHO(7004);

    /** The size of a stream's buffer. It is large, so that a busy worker seldom wakes the agent. */
    public static final int BUFFER_BYTES = 1 << 16;

    private final int port;

    Agent(int port) {
        this.port = port;
    }

    /** Returns this port of the host's agent. */
    InetSocketAddress at(String host) {
        return new InetSocketAddress(host, port);
    }

    /** Connects to this port of the host's agent. */
    public Socket connect(String host) throws IOException {
        Socket socket = new Socket(host, port);
        socket.setTcpNoDelay(true);
        return socket;
    }

    /** Is like connect, but an interrupt ends a wait on the connection. */
    public SocketChannel open(String host) throws IOException {
        return SocketChannel.open(at(host)).setOption(StandardSocketOptions.TCP_NODELAY, true);
    }

    /** Returns a stream that sends on flush. */
    public static DataOutputStream output(Socket socket) throws IOException {
        return new DataOutputStream(new BufferedOutputStream(socket.getOutputStream(), BUFFER_BYTES));
    }
}
