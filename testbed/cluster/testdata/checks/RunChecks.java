import fogstorm.quality.Checks;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;

/** Checks each line "ORIGIN AGE_NS READING", and answers "FINDINGS READING". A line "SETTINGS" starts anew. */
public final class RunChecks {
    public static void main(String[] args) throws IOException {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        StringBuilder out = new StringBuilder();
        Checks checks = null;
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            if (line.startsWith("{")) {
                checks = new Checks(line);
                continue;
            }
            String[] parts = line.split(" ", 3);
            Checks.Verdict verdict = checks.check(Long.parseLong(parts[0]), parts[2].getBytes(StandardCharsets.UTF_8), Long.parseLong(parts[1]));
            out.append(verdict.findings()).append(' ').append(new String(verdict.body(), StandardCharsets.UTF_8)).append('\n');
        }
        System.out.write(out.toString().getBytes(StandardCharsets.UTF_8));
        System.out.flush();
    }
}
