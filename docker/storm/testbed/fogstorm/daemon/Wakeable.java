package fogstorm.daemon;

import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/**
 * Lets one of Storm's threads that polls for work be woken as soon as it is given some.
 *
 * <p>These threads sleep for a second at a time, and no setting changes that. A shorter sleep would cost CPU time while a
 * trial measures, and an interrupt would end the thread. So the thread's class is loaded with its waits redirected to this
 * one. A thread that is given nothing sleeps just as long as it does in stock Storm.
 */
public final class Wakeable {
    private static final String SELF = Type.getInternalName(Wakeable.class);
    private static final String TIMED_GET = "JLjava/util/concurrent/TimeUnit;)Ljava/lang/Object;";
    private static final long LONGEST_GET_MILLIS = 10;

    private Wakeable() {
    }

    /**
     * Loads a subclass of Thread with its waits redirected. Nothing may have loaded it before.
     *
     * @param neighbour any other class of its package
     * @param name its name within that package
     * @param givesWork its void method by which other threads give it work
     */
    static void load(Class<?> neighbour, String name, String givesWork) throws IOException, IllegalAccessException {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        try (InputStream original = neighbour.getResourceAsStream(name + ".class")) {
            new ClassReader(original).accept(new ClassVisitor(Opcodes.ASM9, writer) {
                @Override
                public MethodVisitor visitMethod(int access, String method, String descriptor, String signature, String[] exceptions) {
                    return new Redirect(super.visitMethod(access, method, descriptor, signature, exceptions), method.equals(givesWork));
                }
            }, 0);
        }
        MethodHandles.privateLookupIn(neighbour, MethodHandles.lookup()).defineClass(writer.toByteArray());
    }

    /** Replaces Storm's Time.sleep, and returns early if the thread is woken. */
    public static void sleep(long millis) throws InterruptedException {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(millis));
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
    }

    /** Replaces Future.get, and times out soon. A slot waits here for a download that in turn waits for the slot's consent. */
    public static Object get(Future<?> future, long timeout, TimeUnit unit)
        throws InterruptedException, ExecutionException, TimeoutException {
        return future.get(Math.min(unit.toMillis(timeout), LONGEST_GET_MILLIS), TimeUnit.MILLISECONDS);
    }

    /** Ends a thread's sleep. One that gives work to itself is awake already. */
    public static void wake(Thread thread) {
        if (thread != Thread.currentThread()) {
            LockSupport.unpark(thread);
        }
    }

    /** Rewrites one method. */
    private static final class Redirect extends MethodVisitor {
        private final boolean wakes;

        Redirect(MethodVisitor next, boolean wakes) {
            super(Opcodes.ASM9, next);
            this.wakes = wakes;
        }

        @Override
        public void visitMethodInsn(int opcode, String owner, String name, String descriptor, boolean isInterface) {
            if (owner.equals("org/apache/storm/utils/Time") && name.equals("sleep")) {
                super.visitMethodInsn(Opcodes.INVOKESTATIC, SELF, "sleep", descriptor, false);
            } else if (owner.equals("java/util/concurrent/Future") && name.equals("get") && descriptor.equals("(" + TIMED_GET)) {
                super.visitMethodInsn(Opcodes.INVOKESTATIC, SELF, "get", "(Ljava/util/concurrent/Future;" + TIMED_GET, false);
            } else {
                super.visitMethodInsn(opcode, owner, name, descriptor, isInterface);
            }
        }

        @Override
        public void visitInsn(int opcode) {
            if (wakes && opcode == Opcodes.RETURN) {
                super.visitVarInsn(Opcodes.ALOAD, 0);
                super.visitMethodInsn(Opcodes.INVOKESTATIC, SELF, "wake", "(Ljava/lang/Thread;)V", false);
            }
            super.visitInsn(opcode);
        }
    }
}
