package fogstorm.daemon;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Map;

/** Links the files that a job opens by relative paths into a worker's working directory, as Storm does with blobs. */
final class JobFiles {
    /** The topology's setting with the folder that holds those files. */
    private static final String FOLDER = "fogstorm.files";

    private JobFiles() {
    }

    static void link(Map<String, Object> topologyConf, Path workingDirectory) throws IOException {
        if (topologyConf.get(FOLDER) instanceof String folder && Files.isDirectory(Path.of(folder))) {
            linkEntries(Path.of(folder), workingDirectory);
        }
    }

    /** Where both have a folder of one name, such as the jar's resources, it gets the entries of both. */
    private static void linkEntries(Path from, Path to) throws IOException {
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(from)) {
            for (Path entry : entries) {
                Path link = to.resolve(entry.getFileName());
                if (Files.isDirectory(entry) && Files.isDirectory(link)) {
                    linkEntries(entry, link);
                } else if (!Files.exists(link, LinkOption.NOFOLLOW_LINKS)) {
                    Files.createSymbolicLink(link, entry);
                }
            }
        }
    }
}
