package fogstorm.operator;

import java.util.Scanner;

/** Reads a share, the shares before it and a draw from each line, and prints the copies. */
public final class RunOutlets {
    private RunOutlets() {
    }

    public static void main(String[] args) {
        for (Scanner in = new Scanner(System.in); in.hasNext(); ) {
            System.out.println(Outlet.copies(Double.parseDouble(in.next()), Double.parseDouble(in.next()), Double.parseDouble(in.next())));
        }
    }
}
