package fogstorm.measure;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import org.apache.storm.Thrift;
import org.apache.storm.generated.ComponentObject;
import org.apache.storm.generated.JavaObject;
import org.apache.storm.utils.Utils;

/** A spout or a bolt inside one that measures it. */
final class Wrapped {
    private Wrapped() {
    }

    /** Returns the object in a ComponentObject, which is in Thrift's binary protocol. */
    static Object open(ByteBuffer component) {
        // A worker gives the same buffer to every instance, so it must not be used up.
        Object object =
            Utils.getSetComponentObject(Utils.thriftDeserialize(ComponentObject.class, Utils.toByteArray(component.duplicate())));
        return object instanceof JavaObject recipe ? Thrift.instantiateJavaObject(recipe) : object;
    }

    /** Calls a task's code, and reports what that throws. */
    static void guard(int task, Runnable call) {
        try {
            call.run();
        } catch (RuntimeException | Error e) {
            report(task, e);
            throw e;
        }
    }

    /** Tells the driver what the task threw, before that ends the worker. */
    static void report(int task, Throwable thrown) {
        if (!Utils.exceptionCauseIsInstanceOf(InterruptedException.class, thrown)) { // which is how a worker stops
            StringWriter text = new StringWriter();
            thrown.printStackTrace(new PrintWriter(text));
            SpanLog.WORKER.addNote(Wire.FAULT, Wire.spanId(task, 0), Trace.NONE, text.toString().getBytes(StandardCharsets.UTF_8));
            SpanLog.WORKER.flush();
        }
    }

    /** Reports whether a stream is Storm's own, such as that of checkpoints. */
    static boolean isSystemStream(String stream) {
        return stream.startsWith("$") || stream.startsWith("__");
    }
}
