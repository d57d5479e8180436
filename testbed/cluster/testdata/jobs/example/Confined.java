package example;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** Checks that a job's code has no more rights than it is meant to have. */
final class Confined {
    private Confined() {
    }

    /** Throws unless this process is unprivileged, and can write in its own folder. */
    static void checkUser() {
        try {
            String status = Files.readString(Path.of("/proc/self/status"));
            require(System.getProperty("user.name").equals("storm") && !status.contains("Uid:\t0\t"), "is not Storm's user");
            require(status.contains("CapPrm:\t0000000000000000") && status.contains("CapBnd:\t0000000000000000"), "has capabilities");
            require(status.contains("NoNewPrivs:\t1"), "can gain privileges");
            require(!Files.isWritable(Path.of("/etc/passwd")), "can change the image");
            Files.delete(Files.createTempFile(Path.of("."), "own", null));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Throws unless this worker is also limited, and is turned away by its agent and by the gateway. */
    static void checkWorker() {
        checkUser();
        try (Socket agent = new Socket("localhost", 7000); Socket gateway = new Socket(System.getenv("FOGSTORM_NIMBUS"), 7005)) {
            require(Files.readString(Path.of("/proc/self/limits")).matches("(?s).*Max processes +4096 +4096 .*"), "has no limit on processes");
            agent.setSoTimeout(5000);
            agent.getOutputStream().write(new byte[64]);
            require(agent.getInputStream().readAllBytes().length == 32, "gets more than a challenge from its agent");
            String greeting = new String(gateway.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
            require(greeting.contains("takes no driver from"), "is greeted by the gateway with " + greeting);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void require(boolean holds, String otherwise) {
        if (!holds) {
            throw new IllegalStateException("the job " + otherwise);
        }
    }
}
