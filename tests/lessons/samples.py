from beacon_index.model import Content, Project

SHOP = Project(id="example.com/acme/shop", path="/projects/shop")
BLOG = Project(id="example.com/acme/blog", path="/projects/blog")


def propose(review, title, project=SHOP, **fields):
    content = Content(**{"title": title, "body": f"Do this: {title}.", **fields})
    return review.find(review.create(content, project, []).id)


def approved(review, title, project=SHOP, **fields):
    return review.find(review.approve(propose(review, title, project, **fields)).id)


def edited(entry, **fields):
    return entry.content.model_copy(update=fields)


def live(workspace):
    return sorted(lesson.content.title for lesson in workspace.lessons.select(["approved"]))
